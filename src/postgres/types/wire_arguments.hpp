#pragma once

#include <copool/params.hpp>

#include <postgres_ext.h>

#include <algorithm>
#include <cstddef>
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

  [[nodiscard]] bool is_untyped(std::size_t index) const noexcept {
    return types_[index] == InvalidOid;
  }
  [[nodiscard]] bool has_untyped() const noexcept {
    return std::ranges::find(types_, InvalidOid) != types_.end();
  }
  /// Or as an array of text.
  void type_as_text(std::size_t index) noexcept { types_[index] = text_types_[index]; }
  /// Gives the number of a copy that is typed so, or with no room for one, the argument's own.
  [[nodiscard]] std::size_t add_text_twin(std::size_t index);

 private:
  std::vector<Oid> types_;
  std::vector<const char*> values_;
  std::vector<int> lengths_;
  std::vector<int> formats_;
  std::vector<Oid> text_types_;
};

}  // namespace copool::detail
