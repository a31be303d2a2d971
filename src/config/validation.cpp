#include "config/validation.hpp"

#include <copool/error.hpp>

#include <algorithm>

namespace copool::detail {
namespace {

[[noreturn]] void refuse_field(const file_section& keys, std::string_view complaint) {
  const std::string_view field = complaint.substr(0, complaint.find(": "));
  const std::optional<file_entry> entry = keys.find(field);
  if (!entry) keys.header().refuse(complaint);
  // libpq quotes what it can't parse, and a variable may hold any secret.
  if (field == "conninfo" && entry->node->is_table() && complaint.find('"') != complaint.npos) {
    entry->refuse("the value of " + (*entry->node->as_table())["env"].value_or(std::string{}) +
                  " is no connection string or URI that libpq accepts");
  }
  entry->refuse(complaint.substr(std::min(field.size() + 2, complaint.size())));
}

}  // namespace

void file_places::add(std::string_view kind, std::string_view name, file_section keys) {
  places_.push_back({std::string{kind}.append(" \"").append(name).append("\": "), std::move(keys)});
}

void file_places::validate(const pool_config& config) const {
  try {
    copool::validate(config);
  } catch (const error& failure) {
    const std::string_view message = failure.what();
    for (const auto& [subject, keys] : places_) {
      if (message.starts_with(subject)) refuse_field(keys, message.substr(subject.size()));
    }
    refuse_field(top_, message);
  }
}

}  // namespace copool::detail
