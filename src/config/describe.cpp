#include "common/conninfo_text.hpp"
#include "config/fields.hpp"
#include "config/times.hpp"

#include <copool/config_file.hpp>

#include <libpq-fe.h>

#include <memory>

namespace copool {
namespace detail {
namespace {

constexpr std::string_view hidden = "(hidden)";

std::string shown(std::size_t count) {
  return count == unlimited ? toml_string("unlimited") : std::to_string(count);
}
std::string shown(std::chrono::milliseconds time) { return toml_string(time_text(time)); }
std::string shown(bool flag) { return flag ? "true" : "false"; }
std::string shown(const std::string& text) { return toml_string(text); }
std::string shown(pooler_mode mode) {
  return toml_string(pooler_words.at(static_cast<std::size_t>(mode)));
}
std::string shown(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += (list.empty() ? "" : ", ") + toml_string(text);
  return '[' + list + ']';
}

std::string shown_conninfo(const std::string& conninfo) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{
      PQconninfoParse(trimmed_conninfo(conninfo).c_str(), nullptr), PQconninfoFree};
  if (!options) return toml_string(hidden);
  std::string text;
  for (const PQconninfoOption* each = options.get(); each->keyword != nullptr; ++each) {
    if (each->val == nullptr) continue;
    // libpq marks what a dialog shouldn't show. Start-up options can carry anything, and an empty
    // value swallows the next parameter. A misplaced URI has its password before an @.
    const std::string_view value = each->val;
    const bool secret = *each->dispchar != '\0' || value.find('=') != text.npos ||
                        value.find('@', value.find(':')) != text.npos;
    text.append(text.empty() ? "" : " ").append(each->keyword).append("=");
    text.append(secret ? hidden : each->val);
  }
  return toml_string(text);
}

void add_line(std::string& out, std::string_view key, const std::string& value) {
  out += toml_key(key) + " = " + value + '\n';
}

void add_base_tables(std::string& out, const base_config& base) {
  const std::string header = "\n[bases." + toml_key(base.name);
  out += header + "]\n";
  add_line(out, "conninfo", shown_conninfo(base.conninfo));
  if (base.password) add_line(out, "password", toml_string(hidden));
  for (const plain_field& field : plain_fields) {
    std::visit([&](auto member) { add_line(out, field.key, shown(base.*member)); }, field.member);
  }
  if (!base.settings.empty()) out += header + ".settings]\n";
  for (const auto& [name, value] : base.settings) {
    // Applications keep keys and tokens in settings of their own, whose names have a dot.
    add_line(out, name, toml_string(name.find('.') == std::string::npos ? value : hidden));
  }
  for (const replica_config& replica : base.replicas) {
    out += header + ".replicas." + toml_key(replica.name) + "]\n";
    add_line(out, "conninfo", shown_conninfo(replica.conninfo));
    add_line(out, "budget", shown(replica.budget));
  }
}

}  // namespace
}  // namespace detail

std::string describe(const pool_config& config) {
  std::string out;
  detail::add_line(out, "version", std::to_string(detail::file_version));
  detail::add_line(out, "sweep_interval", detail::shown(config.sweep_interval));
  detail::add_line(
      out, "timers",
      detail::toml_string(detail::timer_words.at(static_cast<std::size_t>(config.timers))));
  for (const budget_config& budget : config.budgets) {
    out += "\n[budgets." + detail::toml_key(budget.name) + "]\n";
    detail::add_line(out, "connections", detail::shown(budget.connections));
  }
  for (const base_config& base : config.bases) detail::add_base_tables(out, base);
  return out;
}

}  // namespace copool
