#include "pool/loops.hpp"

#include "pool/pool_state.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

namespace copool::detail {
namespace {

// Locked only to construct a pool, to destroy a loop or to fork.
struct registry {
  std::mutex guard;
  std::vector<std::weak_ptr<pool_state>> pools;
  std::vector<std::shared_ptr<pool_state>> disowned;  // Destroying them would close the sessions.

  // Never destroyed, because a static io_context may be older.
  static registry& get() {
    static auto* const instance = [] {
      ::pthread_atfork([] { get().guard.lock(); }, [] { get().guard.unlock(); }, disown_in_child);
      return new registry;
    }();
    return *instance;
  }

  // The child has the sockets but not the threads, and must leave the parent's sessions alone.
  static void disown_in_child() {
    for (const auto& each : std::exchange(get().pools, {})) {
      if (std::shared_ptr<pool_state> alive = each.lock()) {
        alive->disown();
        get().disowned.push_back(std::move(alive));
      }
    }
    get().guard.unlock();
  }
};

// A new loop can have the address of an old one, so threads forget theirs whenever any ends.
// Whatever hands a thread the new loop also orders this before it.
std::atomic<std::uint64_t> loops_ended{0};

template <loop_use Use>
class loop_service final : public net::execution_context::service {
 public:
  using key_type = loop_service;
  static inline net::execution_context::id id;

  explicit loop_service(net::execution_context& loop) : service{loop} {}

 private:
  void shutdown() override {
    loops_ended.fetch_add(1, std::memory_order_relaxed);
    std::vector<std::weak_ptr<pool_state>> pools;
    {
      const std::scoped_lock lock{registry::get().guard};
      pools = registry::get().pools;
    }
    for (const auto& each : pools) {
      if (const std::shared_ptr<pool_state> alive = each.lock()) alive->forget_loop(context());
    }
  }
};

}  // namespace

void register_pool(std::weak_ptr<pool_state> added) {
  registry& all = registry::get();
  const std::scoped_lock lock{all.guard};
  std::erase_if(all.pools, [](const auto& each) { return each.expired(); });
  all.pools.push_back(std::move(added));
}

template <loop_use Use>
void register_loop(net::execution_context& loop) {
  using sighting = std::pair<const void*, std::uint64_t>;
  static constinit thread_local sighting last{};
  const sighting present{&loop, loops_ended.load(std::memory_order_relaxed)};
  if (present == last) return;
  net::use_service<loop_service<Use>>(loop);
  last = present;
}

template void register_loop<loop_use::waiters>(net::execution_context&);
template void register_loop<loop_use::sockets>(net::execution_context&);

}  // namespace copool::detail
