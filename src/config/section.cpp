#include "config/section.hpp"

#include <copool/error.hpp>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

namespace copool::detail {
namespace {

std::optional<file_entry> entry_in(const file_entry& table, std::string_view key) {
  const toml::node* node = table.node->as_table()->get(key);
  if (node == nullptr) return std::nullopt;
  constexpr std::size_t longest_shown = 200;
  const std::string shown = key.size() > longest_shown ? "(a long key)" : toml_key(key);
  return file_entry{node, table.path.empty() ? shown : table.path + '.' + shown};
}

}  // namespace

std::string toml_string(std::string_view text) {
  const toml::value<std::string> value{std::string{text}};
  std::ostringstream out;
  out << toml::toml_formatter{value, toml::format_flags::allow_unicode_strings};
  return out.str();
}

std::string toml_key(std::string_view name) {
  constexpr std::string_view bare =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  const bool needs_quotes = name.empty() || name.find_first_not_of(bare) != std::string_view::npos;
  return needs_quotes ? toml_string(name) : std::string{name};
}

std::string suggestion(std::string_view written, const spellings& valid) {
  if (valid.empty()) return "; the file has none";
  return "; the nearest is " + toml_string(nearest(written, valid));
}

void file_entry::refuse(std::string_view why) const {
  const toml::source_region& at = node->source();
  std::string message = *at.path + ':' + std::to_string(at.begin.line) + ": ";
  if (!path.empty()) message += path + ": ";
  throw error{errc::bad_config, message.append(why)};
}

void file_entry::refuse_type(std::string_view wanted) const {
  std::ostringstream why;
  why << "must be " << wanted << ", not " << (node->is_integer() || node->is_array() ? "an " : "a ")
      << node->type() << (node->is_floating_point() ? " number" : "");
  refuse(why.str());
}

file_section::file_section(file_entry table) {
  if (!table.node->is_table()) table.refuse_type("a table, as in [" + table.path + "]");
  layers_.push_back(std::move(table));
}

file_section file_section::overridden_by(const file_section& later) const {
  file_section both = *this;
  both.layers_.insert(both.layers_.end(), later.layers_.begin(), later.layers_.end());
  return both;
}

std::optional<file_entry> file_section::find(std::string_view key) const {
  for (std::size_t i = layers_.size(); i-- > 0;) {
    if (auto found = entry_in(layers_[i], key)) return found;
  }
  return std::nullopt;
}

file_section file_section::operator[](std::string_view key) const {
  file_section inner;
  for (const file_entry& layer : layers_) {
    if (auto found = entry_in(layer, key)) inner = inner.overridden_by(file_section{*found});
  }
  return inner;
}

spellings file_section::keys() const {
  std::set<std::string_view> all;
  for (const file_entry& layer : layers_) {
    for (const auto& [key, value] : *layer.node->as_table()) all.insert(key.str());
  }
  return {all.begin(), all.end()};
}

std::vector<file_section> file_section::layers() const { return {layers_.begin(), layers_.end()}; }

void file_section::refuse_keys_but(const spellings& valid) const {
  for (const std::string_view key : keys()) {
    if (std::ranges::find(valid, key) == valid.end()) {
      find(key)->refuse("unknown key" + suggestion(key, valid));
    }
  }
}

}  // namespace copool::detail
