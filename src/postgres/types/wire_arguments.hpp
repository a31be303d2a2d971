#pragma once

#include <copool/params.hpp>

#include <postgres_ext.h>

#include <vector>

namespace copool::detail {

/// The parallel arrays that `PQsendQueryParams` takes. Reusing one avoids allocation.
class wire_arguments {
 public:
  /// `arguments` must have no `failure()`. The arrays point into it, so they are valid until it
  /// is changed, moved or destroyed.
  void load(const params& arguments);

  [[nodiscard]] int count() const noexcept { return static_cast<int>(types_.size()); }
  [[nodiscard]] const Oid* types() const noexcept { return types_.data(); }
  [[nodiscard]] const char* const* values() const noexcept { return values_.data(); }
  [[nodiscard]] const int* lengths() const noexcept { return lengths_.data(); }
  [[nodiscard]] const int* formats() const noexcept { return formats_.data(); }

 private:
  std::vector<Oid> types_;
  std::vector<const char*> values_;
  std::vector<int> lengths_;
  std::vector<int> formats_;
};

}  // namespace copool::detail
