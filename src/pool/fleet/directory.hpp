#pragma once

#include "pool/base.hpp"

#include <atomic>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace copool::detail {

// Every base that a pool has had. Any thread reads it without a lock, while one adds to it.
//
// Each pointer is stored with release and loaded with acquire, which publishes what it points to.
class directory {
 public:
  directory();

  [[nodiscard]] base* find(std::string_view name) const noexcept;
  // In the order of their addition.
  template <std::invocable<base&> Visit>
  void for_each(Visit visit) const {
    for (base* each = first_.load(std::memory_order_acquire); each != nullptr;
         each = each->next_in_pool.load(std::memory_order_acquire)) {
      visit(*each);
    }
  }

  void add(std::unique_ptr<base> added);

 private:
  // Open addressing. Its size is a power of two, and it is never more than half full.
  using table = std::vector<std::atomic<base*>>;

  static void insert(table& into, base& added) noexcept;

  std::atomic<const table*> by_name_{nullptr};
  std::atomic<base*> first_{nullptr};
  std::vector<std::unique_ptr<base>> owned_;
  std::vector<std::unique_ptr<table>> tables_;  // Outgrown ones stay, since readers may be in them.
};

}  // namespace copool::detail
