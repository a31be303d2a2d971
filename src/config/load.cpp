#include "config/bases.hpp"
#include "config/document.hpp"
#include "config/fields.hpp"
#include "config/passwords.hpp"
#include "config/times.hpp"
#include "config/validation.hpp"
#include "config/values.hpp"

#include <copool/config_file.hpp>

#include <set>

namespace copool {
namespace detail {
namespace {

using budget_names = std::set<std::string, std::less<>>;

void check_version(const file_section& top) {
  const auto entry = top.find("version");
  if (!entry) return;
  const std::size_t version = read_count(*entry);
  if (version == 0) entry->refuse("must be 1 or more");
  if (version > file_version) {
    entry->refuse("the file is of version " + std::to_string(version) +
                  ", and this copool reads up to version " + std::to_string(file_version) +
                  "; it needs a later release");
  }
}

void refuse_misplaced(const file_section& section, const spellings& keys, const char* home) {
  for (const std::string_view key : keys) {
    if (const auto entry = section.find(key)) entry->refuse(std::string{"belongs "} + home);
  }
}

void read_pool_fields(const file_section& top, pool_config& config) {
  if (const auto entry = top.find("sweep_interval")) config.sweep_interval = read_time(*entry);
  if (const auto entry = top.find("timers")) {
    config.timers = static_cast<timer_source>(read_word(*entry, timer_words));
  }
  const file_section budgets = top["budgets"];
  for (const std::string_view name : budgets.keys()) {
    const file_section keys = budgets[name];
    keys.refuse_keys_but({"connections"});
    const auto connections = keys.find("connections");
    if (!connections) keys.header().refuse("has no \"connections\"");
    config.budgets.push_back({std::string{name}, read_count(*connections)});
  }
}

// Checks the keys and types of the top of the file or of one environment, overridden or not, and
// collects the budgets that it uses.
void check_layer(const file_section& layer, spellings valid, budget_names& used) {
  valid.insert(valid.end(), {"sweep_interval", "timers", "defaults", "budgets", "bases"});
  // [budget.NAME] is a misspelling of [budgets.NAME], not a base's key out of place.
  if (const auto budget = layer.find("budget"); !budget || !budget->node->is_table()) {
    refuse_misplaced(layer, default_keys(), "in [defaults] or in a base");
  }
  layer.refuse_keys_but(valid);
  pool_config unused;
  read_pool_fields(layer, unused);

  const auto check_base = [&](const file_section& keys) {
    refuse_misplaced(keys, {"version", "sweep_interval", "timers"}, "above the first [table]");
    const base_config base = read_base({}, keys, missing_secret::leave_empty);
    used.insert(base.budget);
    for (const replica_config& replica : base.replicas) used.insert(replica.budget);
  };
  refuse_misplaced(layer["defaults"], {"conninfo", "replicas", "new"}, "in a base");
  check_base(layer["defaults"]);
  const file_section bases = layer["bases"];
  for (const std::string_view name : bases.keys()) check_base(bases[name]);
}

void refuse_marks_of_addition(const file_section& named) {
  for (const std::string_view name : named.keys()) {
    refuse_misplaced(named[name], {"new"}, "in a base or a replica that an environment adds");
    refuse_marks_of_addition(named[name]["replicas"]);
  }
}

// No rule tells "epr" beside "erp" from "tenant2" beside "tenant1", so the file has to say.
void check_added_names(const file_section& known, const file_section& added,
                       const std::string& kind) {
  for (const std::string_view name : added.keys()) {
    const file_section keys = added[name];
    const auto mark = keys.find("new");
    const bool is_marked = mark && read_flag(*mark);
    if (known.find(name)) {
      if (is_marked) mark->refuse("the " + kind + " is there without this environment too");
    } else if (!is_marked && !known.keys().empty()) {
      keys.header().refuse("overrides no " + kind + suggestion(name, known.keys()) +
                           "; to add one, write new = true");
    } else if (!keys.find("conninfo")) {
      keys.header().refuse("has no \"conninfo\"");
    }
    check_added_names(known[name]["replicas"], keys["replicas"], "replica");
  }
}

// An override under a mistyped name must not pass for something new.
void check_additions(const file_section& top, const file_section& environment,
                     const budget_names& used) {
  check_added_names(top["bases"], environment["bases"], "base");
  const file_section known = top["budgets"];
  const file_section added = environment["budgets"];
  for (const std::string_view name : added.keys()) {
    if (known.find(name) || used.contains(name)) continue;
    added.find(name)->refuse("is used by no base and overrides no budget" +
                             suggestion(name, known.keys()));
  }
}

void check_every_layer(const file_section& top) {
  budget_names used;
  check_layer(top, {"version", "environments"}, used);
  refuse_marks_of_addition(top["bases"]);
  const file_section environments = top["environments"];
  for (const std::string_view name : environments.keys()) {
    check_layer(environments[name], {}, used);
    check_additions(top, environments[name], used);
  }
}

// For a base or a replica, once its layers are put together.
void check_complete(const file_section& keys, const file_section& budgets) {
  if (!keys.find("conninfo")) keys.header().refuse("has no \"conninfo\"");
  const auto entry = keys.find("budget");
  if (!entry) return;
  if (const std::string name = read_string(*entry); !name.empty() && !budgets.find(name)) {
    entry->refuse("unknown budget " + toml_string(name) + suggestion(name, budgets.keys()));
  }
}

pool_config read_pool(const file_section& top, missing_secret missing) {
  pool_config config;
  read_pool_fields(top, config);
  file_places places{top};
  const file_section budgets = top["budgets"];
  for (const budget_config& budget : config.budgets) {
    places.add("budget", budget.name, budgets[budget.name]);
  }

  const file_section defaults = top["defaults"];
  const file_section bases = top["bases"];
  for (const std::string_view name : bases.keys()) {
    const file_section keys = defaults.overridden_by(bases[name]);
    if (name.empty()) keys.header().refuse("a base needs a name");
    check_complete(keys, budgets);
    const base_config& base = config.bases.emplace_back(read_base(name, keys, missing));
    places.add("base", name, keys);
    for (const replica_config& replica : base.replicas) {
      const file_section replica_keys = keys["replicas"][replica.name];
      check_complete(replica_keys, budgets);
      places.add("base", base.name + '/' + replica.name, replica_keys);
    }
  }
  // Reloading a file that an editor has just emptied would remove every base.
  if (config.bases.empty()) top.header().refuse("there is no base; add one as [bases.NAME]");
  places.validate(config);
  for (base_config& base : config.bases) {
    keep_own_passwords(base, defaults.overridden_by(bases[base.name]));
  }
  return config;
}

}  // namespace
}  // namespace detail

pool_config load_config(const std::filesystem::path& file, std::string_view environment,
                        missing_secret missing) {
  const toml::table document = detail::read_document(file);
  const detail::file_section top{{&document, ""}};
  // First, since a later version may have keys that this one doesn't know.
  detail::check_version(top);
  detail::check_every_layer(top);
  if (environment.empty()) return detail::read_pool(top, missing);

  const detail::file_section environments = top["environments"];
  if (!environments.find(environment)) {
    throw error{errc::bad_config, file.string() + ": unknown environment " +
                                      detail::toml_string(environment) +
                                      detail::suggestion(environment, environments.keys())};
  }
  return detail::read_pool(top.overridden_by(environments[environment]), missing);
}

}  // namespace copool
