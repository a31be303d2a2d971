#include "config/bases.hpp"

#include "common/ascii.hpp"
#include "config/fields.hpp"
#include "config/times.hpp"
#include "config/values.hpp"

namespace copool::detail {
namespace {

struct field_reader {
  const file_entry& entry;
  bool may_be_unlimited;

  void into(std::size_t& value) const { value = read_count(entry, may_be_unlimited); }
  void into(std::chrono::milliseconds& value) const { value = read_time(entry); }
  void into(bool& value) const { value = read_flag(entry); }
  void into(std::string& value) const { value = read_string(entry); }
  void into(std::vector<std::string>& value) const { value = read_strings(entry); }
  void into(pooler_mode& value) const {
    value = static_cast<pooler_mode>(read_word(entry, pooler_words));
  }
};

std::string read_conninfo(const file_entry& entry, missing_secret missing) {
  std::string conninfo = read_secret(entry, missing);
  // Text pasted from a page has them, and libpq would take all that follows for one value.
  if (conninfo.find("\u00A0") != std::string::npos) {
    entry.refuse("has a no-break space; use a plain one, or %C2%A0 in a URI");
  }
  // For a variable that isn't set. It says as little as "", which a replica may not have.
  return conninfo.empty() && entry.node->is_table() ? "postgresql://" : conninfo;
}

replica_config read_replica(std::string_view name, const file_section& keys,
                            missing_secret missing) {
  keys.refuse_keys_but({"conninfo", "budget", "new"});
  replica_config replica{.name = std::string{name}};
  if (const auto entry = keys.find("conninfo")) replica.conninfo = read_conninfo(*entry, missing);
  if (const auto entry = keys.find("budget")) replica.budget = read_string(*entry);
  return replica;
}

void read_settings(const file_section& table, std::map<std::string, std::string>& settings) {
  std::map<std::string, std::string_view> written;
  for (const std::string_view key : table.keys()) {
    const file_entry entry = *table.find(key);
    const auto [first, is_first] = written.emplace(in_lower_case(key), key);
    if (!is_first) {
      entry.refuse("is the same setting as " + toml_string(first->second) + " on line " +
                   std::to_string(table.find(first->second)->node->source().begin.line));
    }
    settings[first->first] = read_server_setting(entry);
  }
}

}  // namespace

const spellings& default_keys() {
  static const spellings keys = [] {
    spellings all{"password", "settings"};
    for (const plain_field& field : plain_fields) all.push_back(field.key);
    return all;
  }();
  return keys;
}

base_config read_base(std::string_view name, const file_section& keys, missing_secret missing) {
  spellings valid = default_keys();
  valid.insert(valid.end(), {"conninfo", "replicas", "new"});
  keys.refuse_keys_but(valid);

  base_config base{.name = std::string{name}};
  for (const plain_field& field : plain_fields) {
    if (const auto entry = keys.find(field.key)) {
      const field_reader reader{*entry, field.may_be_unlimited};
      std::visit([&](auto member) { reader.into(base.*member); }, field.member);
    }
  }
  if (const auto entry = keys.find("conninfo")) base.conninfo = read_conninfo(*entry, missing);
  if (const auto entry = keys.find("password")) {
    if (std::string password = read_secret(*entry, missing); !password.empty()) {
      base.password = [secret = std::move(password)] { return secret; };
    }
  }
  for (const file_section& layer : keys["settings"].layers()) read_settings(layer, base.settings);
  const file_section replicas = keys["replicas"];
  for (const std::string_view replica : replicas.keys()) {
    base.replicas.push_back(read_replica(replica, replicas[replica], missing));
  }
  return base;
}

}  // namespace copool::detail
