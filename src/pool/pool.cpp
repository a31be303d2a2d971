#include <copool/pool.hpp>

#include "keeper/clock.hpp"
#include "pool/acquire.hpp"
#include "pool/base.hpp"
#include "pool/fleet/routing.hpp"
#include "pool/lifecycle.hpp"
#include "pool/listener.hpp"
#include "pool/pool_state.hpp"

#include <utility>

namespace copool {
namespace {

using detail::acquire_request;
using detail::plain_request;

template <form Form>
[[gnu::noinline]] operation<Form, lease> fail(error why) {
  return detail::deliver<Form>(detail::fail_with<lease>(std::move(why)));
}

template <detail::request_to_acquire Request>
std::optional<lease> claim_or_prepare(const Request& request) {
  detail::connection_set& set = request.set();
  if (detail::session* claimed = detail::try_claim(set)) [[likely]]
    return request.fulfil(*claimed);
  if (set.owner().is_removed.get()) throw set.owner().closed_error();
  set.lends().note_miss(detail::coarse_now());
  return std::nullopt;
}

detail::base* replica_for(const acquire_request& request) noexcept {
  return request.accepts_replica() ? detail::choose_replica(request.set().owner()) : nullptr;
}

std::optional<lease> claim_routed(const acquire_request& request) {
  if (detail::base* replica = replica_for(request)) {
    if (detail::session* claimed = detail::try_claim(replica->pooled))
      return request.fulfil(*claimed);
    replica->pooled.lends().note_miss(detail::coarse_now());
  }
  return claim_or_prepare(request);
}

template <form Form>
operation<Form, lease> acquire_routed(acquire_request&& request) {
  if (detail::base* replica = replica_for(request))
    return detail::deliver<Form>(detail::acquire_by_way_of(*replica, std::move(request)));
  return detail::acquire<Form>(std::move(request));
}

}  // namespace

pool::pool(pool_config config) {
  detail::fleet_plan first = detail::plan_fleet(config);
  try {
    state_ = std::make_shared<detail::pool_state>(std::move(config));
  } catch (const net_error& failure) {
    throw std::system_error{failure.code(), "could not start the pool"};  // Boost's is none.
  }
  state_->start(std::move(first));
}

pool::pool(std::shared_ptr<detail::pool_state> state, bool is_owner) noexcept
    : state_{std::move(state)}, is_owner_{is_owner} {}

pool::~pool() {
  if (is_owner_) state_->stop();
}

detail::base* pool::find(const base_ref& base) const noexcept {
  detail::base* known = base.handle_.base_;
  if (known == nullptr) return state_->members().find(base.name_);
  return &known->pool == state_.get() ? known : nullptr;
}

detail::base& pool::get(const base_ref& base) const {
  detail::base* found = find(base);
  if (found == nullptr) [[unlikely]]
    refuse(base);
  return *found;
}

[[gnu::noinline]] void pool::refuse(const base_ref& base) { throw unknown(base); }

// Gives `proceed` the request, or else `refused` the reason why there can be none.
template <class Proceed, class Refused>
auto pool::with_request(const base_ref& base, const acquire_options& options, bool dedicated,
                        Proceed proceed, Refused refused) const {
  detail::base* target = find(base);
  if (target == nullptr) [[unlikely]]
    return refused(unknown(base));
  if (dedicated && target->terms.max_dedicated.get() == 0) {
    return refused(detail::bad_config(target->name, "max_dedicated", "is 0"));
  }
  acquire_request request{{dedicated ? &target->dedicated : &target->pooled, base.caller_}};
  if (auto bad = request.take(options)) [[unlikely]]
    return refused(*std::move(bad));
  return proceed(std::move(request));
}

[[gnu::noinline]] error pool::unknown(const base_ref& base) {
  if (base.name_.data() == nullptr) {
    return {errc::unknown_base, "the base handle is empty, or belongs to another pool"};
  }
  return {errc::unknown_base,
          "unknown base \"" + std::string{detail::holder_card::shorten(base.name_)} + '"'};
}

base_handle pool::base(std::string_view name) const { return base_handle{&get(name)}; }

template <class Form, class Operation>
[[gnu::flatten]] Operation pool::start_acquire(const base_ref& base) {
  detail::base* target = find(base);
  if (target == nullptr) [[unlikely]]
    return fail<Form>(unknown(base));
  return detail::acquire<Form>(plain_request{&target->pooled, base.caller_});
}

template <class Form, class Operation>
Operation pool::start_acquire(const base_ref& base, const acquire_options& options,
                              bool dedicated) {
  return with_request(base, options, dedicated, acquire_routed<Form>, fail<Form>);
}

template operation<throwing, lease> pool::start_acquire<throwing>(const base_ref&);
template operation<nothrow, lease> pool::start_acquire<nothrow>(const base_ref&);
template operation<throwing, lease> pool::start_acquire<throwing>(const base_ref&,
                                                                  const acquire_options&, bool);
template operation<nothrow, lease> pool::start_acquire<nothrow>(const base_ref&,
                                                                const acquire_options&, bool);

[[gnu::flatten]] std::optional<lease> pool::try_acquire(const base_ref& base) {
  return claim_or_prepare(plain_request{&get(base).pooled, base.caller_});
}

std::optional<lease> pool::try_acquire(const base_ref& base, const acquire_options& options) {
  return with_request(base, options, false, claim_routed,
                      [](error why) -> std::optional<lease> { throw std::move(why); });
}

shared_base pool::shared(const base_ref& base) {
  detail::base* target = find(base);
  return target != nullptr ? shared_base{*target, base.caller_, nullptr}
                           : shared_base{unknown(base)};
}

shared_base pool::shared(const base_ref& base, const acquire_options& options) {
  return with_request(
      base, options, false,
      [&](acquire_request&& request) {
        detail::base& target = request.set().owner();
        return shared_base{target, base.caller_,
                           std::make_shared<const acquire_request>(std::move(request))};
      },
      [](error why) { return shared_base{std::move(why)}; });
}

detail::task<subscription> pool::start_listen(const base_ref& base,
                                              std::vector<std::string> channels,
                                              const acquire_options& options) {
  return with_request(
      base, options, true,
      [&](acquire_request&& request) {
        return detail::listener::subscribe(std::move(request), std::move(channels));
      },
      detail::fail_with<subscription>);
}

base_stats pool::stats(const base_ref& base) const { return get(base).pooled.stats(); }

void pool::add_base(base_config config) { state_->members().add(std::move(config)); }

void pool::remove_base(const base_ref& base) { state_->members().remove(get(base)); }

void pool::resize(const base_ref& base, base_limits limits) {
  state_->members().resize(get(base), limits);
}

void pool::retire_connections(const base_ref& base) {
  state_->members().retire_connections(get(base));
}

void pool::reconfigure(const pool_config& config) {
  state_->members().replace_all(detail::plan_fleet(config));
}

timer_source pool::timers() const noexcept { return state_->keeps().source(); }

detail::task<void> pool::start_ready(std::chrono::milliseconds timeout) {
  return detail::await_ready(state_, detail::bounded(timeout));
}

detail::task<void> pool::start_close(std::chrono::milliseconds grace) {
  return detail::await_close(state_, detail::bounded(grace));
}

}  // namespace copool
