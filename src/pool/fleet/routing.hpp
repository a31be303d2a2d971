#pragma once

#include "pool/acquire.hpp"

#include <copool/form.hpp>
#include <copool/lease.hpp>

namespace copool::detail {

// The least busy of the base's replicas that are healthy and recent enough, or null.
[[nodiscard]] base* choose_replica(const base& primary) noexcept;

// How much of a request's time-out it may spend waiting for a replica.
[[nodiscard]] inline duration replica_timeout(const base& replica, duration whole) noexcept {
  return std::min(whole / 2, replica.terms.ping_timeout.get());
}

// Whether the primary should have the request after its replica gave this error. Takes the replica
// out of use if it has failed.
[[nodiscard]] bool falls_back(base& replica, const error& failure) noexcept;

// From the replica, or else from the base that the request names.
task<lease> acquire_by_way_of(base& replica, acquire_request request);

}  // namespace copool::detail
