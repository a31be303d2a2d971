#include "pool/fleet/fleet.hpp"

#include "pool/pool_state.hpp"

#include <algorithm>
#include <future>
#include <set>
#include <utility>

namespace copool::detail {
namespace {

std::set<std::string_view> names_in(const plan_list& plans) {
  std::set<std::string_view> names;
  for (const auto& each : plans) names.insert(each->config.name);
  return names;
}

}  // namespace

fleet::kept_budget::kept_budget(std::size_t cap, keeper& keeps)
    : budget{cap, [this] { keeps_.schedule(*this, visits().planned()); }}, keeps_{keeps} {}

void fleet::kept_budget::attend(instant now) {
  review(now);
  keeps_.schedule(*this, visits().planned());
}

[[gnu::noinline]] base* fleet::find(std::string_view name) const noexcept {
  base* found = bases_.find(name);
  return found != nullptr && !found->is_removed.get() ? found : nullptr;
}

std::unique_lock<std::mutex> fleet::lock() {
  // In a forked child, a thread that is gone may have it.
  if (pool_.is_disowned()) throw pool_.closed_error();
  return std::unique_lock{guard_};
}

void fleet::on_keeper(const std::function<void()>& change) {
  const auto done = std::make_shared<std::promise<bool>>();
  std::future<bool> was_made = done->get_future();
  const bool accepted = pool_.keeps().post([this, &change, done] {
    // If closing begins after this, the keeper has yet to close each base.
    const bool is_open = !pool_.is_closing();
    if (is_open) change();
    done->set_value(is_open);
  });
  if (!accepted || !was_made.get()) throw pool_.closed_error();
}

void fleet::adopt(const plan_list& plans) {
  for (const auto& plan : plans) {
    const base_config& config = plan->config;
    base* target = bases_.find(config.name);
    auto made =
        target != nullptr ? nullptr : std::make_unique<base>(pool_, config.name, sweep_interval_);
    if (made) target = made.get();
    target->adopt(plan, config.budget.empty() ? nullptr : &budgets_.at(config.budget),
                  sweep_interval_);
    if (made) bases_.add(std::move(made));
  }
  for (const auto& plan : plans) {
    std::vector<base*> replicas;
    replicas.reserve(plan->config.replicas.size());
    for (const auto& each : plan->config.replicas)
      replicas.push_back(bases_.find(plan->name_of(each)));
    bases_.find(plan->config.name)->replicas.replace(std::move(replicas));
  }
  capacity_.note_change();
}

void fleet::replace_all(fleet_plan wanted) {
  const std::set<std::string_view> staying = names_in(wanted.bases);
  const auto locked = lock();
  on_keeper([&] {
    sweep_interval_ = wanted.sweep_interval;
    caps_ = std::move(wanted.budgets);
    for (const auto& [name, cap] : caps_)
      budgets_.try_emplace(name, cap, pool_.keeps()).first->second.resize(cap);
    bases_.for_each([&](base& each) {
      if (!each.is_removed.get() && !staying.contains(each.name)) each.remove();
    });
    adopt(wanted.bases);
  });
}

// Adds these, or replaces those of their names.
void fleet::put(const plan_list& plans) {
  if (std::ranges::any_of(plans, [](const auto& each) { return !each->config.budget.empty(); })) {
    plan_list after = plans;
    const std::set<std::string_view> replaced = names_in(plans);
    bases_.for_each([&](const base& each) {
      if (!each.is_removed.get() && !replaced.contains(each.name)) after.push_back(each.plan);
    });
    check_budgets(after, caps_);
  }
  on_keeper([&] { adopt(plans); });
}

void fleet::add(base_config config) {
  const plan_list plans = plan_base(std::move(config));
  const auto locked = lock();
  for (const auto& each : plans) {
    if (find(each->config.name) != nullptr)
      throw bad_config(each->config.name, "name", "is used twice");
  }
  put(plans);
}

const base_plan& fleet::plan_of_primary(const base& target) {
  if (target.is_removed.get()) throw target.closed_error();
  if (!target.plan->replica_of.empty()) {
    throw bad_config(target.name, "name", "is that of a replica, which changes with its base");
  }
  return *target.plan;
}

void fleet::remove(base& target) {
  const auto locked = lock();
  std::ignore = plan_of_primary(target);
  on_keeper([&] {
    target.remove();
    for (base* each : target.replicas.get()) each->remove();
    capacity_.note_change();
  });
}

void fleet::resize(base& target, base_limits limits) {
  const auto locked = lock();
  base_config config = plan_of_primary(target).config;
  config.size = limits.size.value_or(config.size);
  config.min_size = limits.min_size.value_or(config.min_size);
  config.max_overflow = limits.max_overflow.value_or(config.max_overflow);
  put(plan_base(std::move(config)));
}

void fleet::retire_connections(base& target) {
  const auto locked = lock();
  if (target.is_removed.get()) throw target.closed_error();
  on_keeper([&] {
    target.connects.forget_server();
    target.retire_connections();
    for (base* each : target.replicas.get()) each->retire_connections();
  });
}

std::vector<budget_snapshot> fleet::budgets() const {
  std::vector<budget_snapshot> all;
  all.reserve(caps_.size());
  for (const auto& [name, cap] : caps_)
    all.push_back({.name = name, .limit = cap, .used = budgets_.at(name).used()});
  return all;
}

void fleet::check_capacity(const base& connected, const server_facts& server) {
  if (auto warning = capacity_.check(server, bases_, caps_)) {
    connected.raise({.kind = event_kind::capacity,
                     .message = *std::move(warning),
                     .severity = severity::warning});
  }
}

}  // namespace copool::detail
