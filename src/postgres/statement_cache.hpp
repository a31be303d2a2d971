#pragma once

#include <postgres_ext.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace copool::detail {

struct prepared_statement {
  std::string name;
  std::string sql;
  std::size_t context;
  std::vector<Oid> types;
  bool sent = false;       // Its Parse has been sent.
  bool ready = false;      // And has succeeded.
  bool binary = false;     // Its columns are known, and can all be read in binary.
  bool is_unsafe = false;  // To reuse, so its text is parsed each time.
  bool retired = false;    // Out of the cache, but perhaps still on the server.
};

// The statements prepared on one connection, with the least recently used one giving way. Names
// are never reused, and entries stay where they are until release_taken().
class statement_cache {
 public:
  static constexpr std::string_view name_prefix = "copool_";

  explicit statement_cache(std::size_t capacity) noexcept : capacity_{capacity} {}

  // The entry for this text, context and argument types, made if need be. Null: run it unnamed.
  [[nodiscard]] prepared_statement* find_or_add(std::string_view sql, std::size_t context,
                                                std::span<const Oid> types);

  // Before anything is added.
  void turn_off() noexcept { capacity_ = 0; }

  void retire(prepared_statement& entry) noexcept;
  void retire_all() noexcept;

  // Whether enough have retired to be worth a statement that deallocates them.
  [[nodiscard]] bool wants_deallocation() const noexcept {
    return retired_.size() >= deallocation_batch;
  }
  [[nodiscard]] std::vector<std::string> take_retired();
  void release_taken() noexcept { taken_.clear(); }

 private:
  static constexpr std::size_t deallocation_batch = 32;

  using entries = std::list<prepared_statement>;

  std::size_t capacity_;
  std::uint64_t next_number_ = 0;
  entries live_;  // Most recently used first.
  entries retired_;
  entries taken_;
  std::unordered_multimap<std::string_view, entries::iterator> by_sql_;
};

}  // namespace copool::detail
