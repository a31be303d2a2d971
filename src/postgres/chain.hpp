#pragma once

#include "postgres/connection.hpp"
#include "postgres/housekeeping.hpp"
#include "postgres/sql_facts.hpp"

#include <copool/sql.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace copool::detail {

// Statements of different callers in one batch, each in a transaction of its own:
//   BEGIN; first; COMMIT AND CHAIN; second; COMMIT; BEGIN READ ONLY; third; ROLLBACK
// After a failure the earlier ones stay committed and the later ones never ran.
class chain {
 public:
  struct link {
    const statement* work;
    const sql_facts* facts;
    std::span<const owned_setting> settings;  // Local to its transaction.
    bool read_only;
  };

  void clear() noexcept { links_.clear(); }
  void add(link next) { links_.push_back(next); }
  [[nodiscard]] std::size_t size() const noexcept { return links_.size(); }

  void queue(connection& to);
  // `first_step` is where queue() began in the batch.
  void take_reply(reply& answer, std::size_t first_step, const diagnostics* loss);

  // The rest is for after take_reply().
  // How many statements, from the first on, have ended well.
  [[nodiscard]] std::size_t completed() const noexcept { return completed_; }
  [[nodiscard]] result take_result(std::size_t index) {
    return std::move(answer_.results.at(index));
  }
  // Whether its wait for synchronous replication was cancelled.
  [[nodiscard]] bool is_unconfirmed(std::size_t index) const noexcept;
  // These two are about the statement after the completed ones.
  [[nodiscard]] const std::optional<diagnostics>& failure() const noexcept {
    return answer_.failure;
  }
  [[nodiscard]] bool had_stale_plan() const noexcept { return answer_.stale_plan; }
  [[nodiscard]] const std::optional<diagnostics>& loss() const noexcept { return loss_; }

 private:
  // A lone write needs no more than the transaction that its Sync ends.
  [[nodiscard]] bool is_bare() const noexcept {
    return size() == 1 && !links_[0].read_only && links_[0].settings.empty();
  }

  std::vector<link> links_;
  std::vector<std::size_t> ends_;  // For each link, the steps up to and with its last.
  bool was_bare_ = false;
  std::size_t completed_ = 0;
  reply answer_;
  std::optional<diagnostics> loss_;
};

}  // namespace copool::detail
