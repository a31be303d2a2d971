#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

namespace bench {

/// The `key=value` arguments of a run. A missing one throws.
class options {
 public:
  explicit options(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] const std::string& text(const std::string& key) const;
  [[nodiscard]] std::size_t count(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key) const;
  [[nodiscard]] std::chrono::duration<double> seconds(const std::string& key) const;

  /// A copy with one value replaced.
  [[nodiscard]] options with(const std::string& key, const std::string& value) const;

 private:
  std::map<std::string, std::string> values_;
};

/// What a run measured, by the names that the workloads use.
using figures = std::map<std::string, double>;
using cases = std::map<std::string, std::function<figures(const options&)>>;

/// Fails the run, which then gives no figures.
inline void check(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

/// A whole `main`: runs the case that the arguments name, and prints its figures as JSON.
int run_program(int argc, char** argv, const cases& known);

}  // namespace bench
