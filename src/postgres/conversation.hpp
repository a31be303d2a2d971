#pragma once

#include "postgres/connection.hpp"
#include "postgres/demotion_watch.hpp"
#include "postgres/housekeeping.hpp"
#include "postgres/request.hpp"
#include "postgres/scope.hpp"
#include "postgres/transaction_stack.hpp"

#include <copool/expected.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace copool::detail {

struct opened_connection {
  std::unique_ptr<connection> link;
  session_defaults after_reset;
  bool is_pooled = false;  // Each transaction may get another backend.
  demotion_watch::sign demotion_sign = demotion_watch::sign::none;
};

// What successive holders say on one connection, and all that must be said around it. It does no
// waiting: a driver calls send() and then link().advance() until the batch is done, then
// conclude().
//
// A batch is laid out as: clean-up | set-up | BEGIN and savepoints | the statements | COMMIT.
// The clean-up may be sent ahead, without a Sync. The server runs it at once, yet the next holder
// needn't wait for its reply, and if it fails the server skips whatever follows.
class conversation {
 public:
  // Takes a new connection. A holder who hasn't yet run anything doesn't notice.
  void attach(opened_connection fresh);
  [[nodiscard]] connection& link() noexcept { return *link_; }

  [[nodiscard]] demotion_watch& demotion() noexcept { return demotion_; }
  [[nodiscard]] bool is_idle_in_transaction() const noexcept {
    return in_transaction() && !layout_ && !lent_ && !link_->is_lost();
  }

  // The holder's side.

  // Applied before the holder's first statement, and undone at the end of the lease.
  void set_request_settings(std::vector<owned_setting> settings) noexcept {
    settings_ = std::move(settings);
  }
  // Resets the session at the end of this lease, whatever the base says.
  void insist_on_reset() noexcept { insists_on_reset_ = true; }
  // Why an operation can't start now, if so.
  [[nodiscard]] std::optional<error> admit(const scope* within);
  [[nodiscard]] expected<std::shared_ptr<scope>> begin(const scope* within,
                                                       transaction_options options);
  [[nodiscard]] std::optional<std::size_t> depth_of(const scope* level) const noexcept {
    return levels_.depth_of(level);
  }
  // Ends the level. The next batch tells the server.
  void roll_back(std::size_t depth, scope::fate fate) noexcept;
  // Makes it the pending request, or refuses it. Its statements must live while it is pending.
  [[nodiscard]] std::optional<error> submit(const request& work);
  // The same for a stream or COPY, which spans several operations.
  [[nodiscard]] expected<std::shared_ptr<scope>> submit_attached(statement work, request_mode mode);
  [[nodiscard]] const statement& attached_statement() const { return attached_statement_.value(); }
  void end_copy() noexcept;
  // Hands the connection to the user until the next admit() or end of the lease.
  [[nodiscard]] PGconn* lend() noexcept;

  // The driver's side.

  [[nodiscard]] bool has_request() const noexcept { return request_.has_value(); }
  // Whether a new connection could take the place of a lost one without the holder noticing.
  [[nodiscard]] bool may_reconnect() const noexcept { return !holder_ran_; }
  // Whether the pending request could go to another connection, if this one is found lost in time.
  // A chain needs nothing of what ran before it.
  [[nodiscard]] bool may_move() const noexcept {
    return may_reconnect() || (request_ && request_->chained != nullptr);
  }
  // Sends the pending request, or its next part. There must be no sealed batch.
  void send();
  // After progress::done. The request stays pending if it must be sent again.
  void conclude();
  // Once the request is no longer pending: its failure, or else its results.
  [[nodiscard]] std::optional<error> take_failure() noexcept { return std::exchange(failure_, {}); }
  [[nodiscard]] std::vector<result>& results() noexcept { return results_; }
  // Ends the pending request with this error, without sending it.
  void fail(error why);
  // Takes back a pending request that has no batch in flight.
  void withdraw() noexcept { request_.reset(); }
  // Nobody waits for the pending request any longer.
  void abandon(bool cancelled) noexcept;
  // An operation of the lease's was given up before it could be submitted or abandoned.
  void fail_transaction() noexcept { levels_.note_give_up(); }
  [[nodiscard]] bool has_abandoned_batch() const noexcept {
    return layout_ && !layout_->is_awaited;
  }
  [[nodiscard]] bool awaits_commit() const noexcept {
    return layout_ && layout_->is_awaited && layout_->could_commit;
  }
  // Has the batch cancelled, but keeps its reply. `is_wanted`: somebody can wait longer for that.
  void ask_for_cancel(bool is_wanted) noexcept {
    needs_cancel_ = layout_.has_value();
    if (layout_) layout_->is_wanted = is_wanted;
  }
  // After cancel requests had no effect, as they have none while a pooler has the batch in its
  // queue. Returns whether to go on waiting.
  [[nodiscard]] bool call_off_cancel() noexcept {
    if (!is_pooled_ || !layout_ || !layout_->is_awaited || !layout_->is_wanted) return false;
    needs_cancel_ = false;
    return true;
  }
  // Whether the batch must be cancelled and drained.
  [[nodiscard]] bool needs_cancel() const noexcept { return needs_cancel_; }

  // The pool's side.

  // Takes note of transactions, their operations and streams that were dropped.
  void notice_drops() noexcept;
  // The first part of ending a lease. Returns whether it left something attached.
  [[nodiscard]] bool detach() noexcept;
  // The second, once nothing needs_cancel(). Returns whether it left a transaction open.
  [[nodiscard]] bool end_lease(bool reset_session) noexcept;
  // Sends the clean-up that is owed, unless a sealed batch is in the way.
  void send_clean_up();
  // Whether a clean-up is owed or unconfirmed, with nobody's request behind it.
  [[nodiscard]] bool is_unsettled() const noexcept;
  // Takes a step towards confirming it.
  void settle();

 private:
  struct clean_up {
    std::optional<std::size_t> rollback_depth{};
    bool reset = false;
    bool foreign_statements = false;

    [[nodiscard]] bool any() const noexcept { return rollback_depth || reset; }
    void merge(const clean_up& other) noexcept;
  };

  // The holder's part of the batch in flight. Steps before `set_up` are clean-up.
  struct layout {
    std::size_t set_up = 0;
    std::size_t starts = 0;
    std::size_t level_count = 0;  // Steps from `starts` on that begin a level.
    std::size_t local_count = 0;  // Steps after the first of those that make local settings.
    std::size_t statements = 0;
    std::size_t end = 0;           // Of the statements.
    std::size_t path_context = 0;  // Before them.
    std::optional<std::size_t> commits;
    std::shared_ptr<chain> chained;
    bool set_up_commits = false;  // The set-up is a transaction of its own.
    bool has_settings = false;
    bool begins = false;      // The holder's transaction.
    bool is_wrapped = false;  // In a BEGIN and a COMMIT that the holder didn't ask for.
    bool deallocates = false;
    bool is_awaited = true;
    bool is_wanted = false;
    bool is_complete = false;  // False: the request's statement is yet to be sent alone.
    bool could_commit = false;
    bool may_repeat = false;  // Its failure undoes all of it, and no earlier work.
  };

  [[nodiscard]] bool in_transaction() const noexcept;
  [[nodiscard]] bool would_end_transaction(const request& work) const;
  [[nodiscard]] bool controls_transaction() const noexcept;
  [[nodiscard]] std::optional<error> check_pooled(const request& work) const;
  [[nodiscard]] std::optional<error> check_failed(const request& work);
  // Of the whole transaction, if the server is in one.
  void owe_rollback() noexcept;
  void reclaim() noexcept;
  void drop_attachment(bool cancel) noexcept;
  void discard_batch(bool cancel) noexcept;
  void queue_clean_up();
  void queue_set_up();
  void queue_starts(const request& work);
  void queue_statements(const request& work);
  void lay_out(const request& work);

  void conclude_loss(reply& answer);
  void conclude_clean_up(const reply& answer, bool failed);
  [[nodiscard]] bool should_move_to_primary(const reply& answer, const layout& sent) const noexcept;
  void note_set_up(std::size_t reached, const layout& sent);
  [[nodiscard]] static bool should_repeat(const reply& answer, const layout& sent) noexcept;
  void prepare_to_repeat(const layout& sent) noexcept;
  void note_health(bool failed_early, bool succeeded) noexcept;
  void conclude_request(reply& answer, const layout& sent);
  [[nodiscard]] std::optional<error> verdict(reply& answer, const layout& sent) const;
  void close_request(std::optional<error> failure);

  std::unique_ptr<connection> link_;
  session_defaults after_reset_;
  bool is_pooled_ = false;
  demotion_watch demotion_;
  PGTransactionStatusType status_ = PQTRANS_IDLE;  // Once the clean-up in flight has run.
  clean_up owed_;
  clean_up in_flight_;
  unsigned failed_clean_ups_ = 0;
  bool floats_were_reset_ = false;

  std::optional<request> request_;
  std::vector<sql_facts> facts_;  // Of its statements.
  bool is_recovery_ = false;      // It begins with a ROLLBACK TO, in a failed transaction.
  bool set_up_sent_ = false;      // For a request that is sent alone.
  std::optional<layout> layout_;
  std::optional<error> failure_;
  std::vector<result> results_;
  bool needs_cancel_ = false;

  // The present lease's.
  transaction_stack levels_;
  std::shared_ptr<scope> attachment_;
  std::optional<statement> attached_statement_;
  std::vector<owned_setting> settings_;
  std::size_t path_context_ = 0;  // Of the latest statement that set the search path.
  bool skips_cache_ = false;      // Its names may mean something else in every lease.
  bool insists_on_reset_ = false;
  bool settings_applied_ = false;
  bool holder_sent_ = false;
  bool holder_ran_ = false;
  bool lent_ = false;
  bool was_lent_ = false;
};

}  // namespace copool::detail
