#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <string>

namespace bench {

/// The `key=value` arguments of a run. A missing one throws.
class options {
 public:
  explicit options(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] const std::string& text(const std::string& key) const;
  [[nodiscard]] std::size_t count(const std::string& key) const;
  [[nodiscard]] std::chrono::duration<double> seconds(const std::string& key) const;

 private:
  std::map<std::string, std::string> values_;
};

/// What a run measured, by the names that workloads.py uses.
using figures = std::map<std::string, double>;
using cases = std::map<std::string, std::function<figures(const options&)>>;

/// A whole `main`: runs the case that the arguments name, and prints its figures as JSON.
int run_program(int argc, char** argv, const cases& known);

}  // namespace bench
