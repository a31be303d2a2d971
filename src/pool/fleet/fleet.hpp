#pragma once

#include "core/budget.hpp"
#include "keeper/keeper.hpp"
#include "pool/fleet/capacity_watch.hpp"
#include "pool/fleet/directory.hpp"
#include "pool/fleet/plan.hpp"

#include <copool/inspector.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace copool::detail {

// A pool's bases and budgets, and the changes to them. A change is checked on its caller's thread,
// which then keeps the lock until the keeper has made it. Requests never take the lock.
class fleet {
 public:
  explicit fleet(pool_state& owner) noexcept : pool_{owner} {}

  [[nodiscard]] const directory& bases() const noexcept { return bases_; }
  // Null if there is none, or it was removed.
  [[nodiscard]] base* find(std::string_view name) const noexcept;

  // These throw errc::bad_config, unknown_base and pool_closed.
  void replace_all(fleet_plan wanted);
  void add(base_config config);
  void remove(base& target);
  void resize(base& target, base_limits limits);
  void retire_connections(base& target);

  // Keeps the plans and the budgets as they are.
  [[nodiscard]] std::unique_lock<std::mutex> lock();
  [[nodiscard]] std::vector<budget_snapshot> budgets() const;

  // On the keeper's thread.
  void check_capacity(const base& connected, const server_facts& server);

 private:
  class kept_budget final : public budget, private appointment {
   public:
    kept_budget(std::size_t cap, keeper& keeps);
    kept_budget(const kept_budget&) = delete;
    kept_budget& operator=(const kept_budget&) = delete;
    virtual ~kept_budget() = default;

   private:
    void attend(instant now) override;
    keeper& keeps_;
  };

  [[nodiscard]] static const base_plan& plan_of_primary(const base& target);
  void put(const plan_list& plans);
  void on_keeper(const std::function<void()>& change);
  void adopt(const plan_list& plans);

  pool_state& pool_;
  std::mutex guard_;
  directory bases_;
  budget_caps caps_;
  // One that is no longer in caps_ stays, for the connections of removed bases.
  std::map<std::string, kept_budget, std::less<>> budgets_;
  duration sweep_interval_{};
  capacity_watch capacity_;
};

}  // namespace copool::detail
