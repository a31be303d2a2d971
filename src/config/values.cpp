#include "config/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

namespace copool::detail {

std::size_t read_count(const file_entry& entry, bool may_be_unlimited) {
  const std::string wanted =
      may_be_unlimited ? R"(a whole number or "unlimited")" : "a whole number";
  if (const auto* text = entry.node->as_string()) {
    if (may_be_unlimited && text->get() == "unlimited") return unlimited;
    entry.refuse("must be " + wanted + "; a number has no quotes");
  }
  if (!entry.node->is_integer()) entry.refuse_type(wanted);
  const std::int64_t count = entry.node->as_integer()->get();
  if (count < 0) entry.refuse("is negative, and must be " + wanted);
  return static_cast<std::size_t>(count);
}

bool read_flag(const file_entry& entry) {
  if (!entry.node->is_boolean()) entry.refuse_type("true or false");
  return entry.node->as_boolean()->get();
}

std::string read_string(const file_entry& entry) {
  if (!entry.node->is_string()) entry.refuse_type("a string");
  return entry.node->as_string()->get();
}

std::vector<std::string> read_strings(const file_entry& entry) {
  if (!entry.node->is_array()) entry.refuse_type(R"(an array of strings, as in ["SELECT 1"])");
  std::vector<std::string> strings;
  for (const toml::node& each : *entry.node->as_array()) {
    strings.push_back(
        read_string({&each, entry.path + '[' + std::to_string(strings.size()) + ']'}));
  }
  return strings;
}

std::size_t read_word(const file_entry& entry, std::span<const std::string_view> words) {
  std::string wanted;
  for (const std::string_view word : words) {
    wanted += (wanted.empty() ? "" : " or ") + toml_string(word);
  }
  if (!entry.node->is_string()) entry.refuse_type(wanted);
  const std::string written = read_string(entry);
  const auto found = std::ranges::find(words, written);
  if (found == words.end()) {
    entry.refuse("must be " + wanted + suggestion(written, {words.begin(), words.end()}));
  }
  return static_cast<std::size_t>(found - words.begin());
}

std::string read_server_setting(const file_entry& entry) {
  if (entry.node->is_boolean()) return read_flag(entry) ? "on" : "off";
  if (const auto* whole = entry.node->as_integer()) return std::to_string(whole->get());
  if (const auto* real = entry.node->as_floating_point()) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), real->get()).ptr};
  }
  if (!entry.node->is_string()) {
    entry.refuse_type(R"(a string, a number or a boolean (a name with a dot goes in quotes))");
  }
  return read_string(entry);
}

std::string read_secret(const file_entry& entry, missing_secret missing) {
  if (entry.node->is_string()) return read_string(entry);
  if (entry.node->is_table()) file_section{entry}.refuse_keys_but({"env"});
  if (!entry.node->is_table() || entry.node->as_table()->empty()) {
    entry.refuse_type(R"(a string or { env = "NAME" })");
  }

  const file_entry variable = *file_section{entry}.find("env");
  const std::string name = read_string(variable);
  // Whatever else stands here may be the secret itself.
  if (toml_key(name) != name) {
    variable.refuse("must be the name of an environment variable, with no $");
  }
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): it only reads.
  // An empty conninfo would quietly connect to libpq's default server.
  if (value != nullptr && *value != '\0') return value;
  if (missing == missing_secret::leave_empty) return {};
  entry.refuse("the environment variable " + name +
               (value == nullptr ? " is not set" : " is empty"));
}

}  // namespace copool::detail
