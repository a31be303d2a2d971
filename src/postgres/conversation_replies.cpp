// What a finished batch means for the holder and for the session.

#include "postgres/chain.hpp"
#include "postgres/conversation.hpp"
#include "postgres/diagnostics.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace copool::detail {
namespace {

// The server answers the COMMIT of a failed transaction with success, and this tag.
bool rolled_back(const result& answer) noexcept {
  // NOLINTNEXTLINE(*-const-cast): it only reads.
  return std::string_view{PQcmdStatus(const_cast<PGresult*>(answer.native_handle()))} == "ROLLBACK";
}

}  // namespace

void conversation::conclude() {
  reply& answer = link_->finish();
  // A clean-up's reply may have lain unread for long, with the backend's farewell behind it.
  if (!layout_ && !link_->is_lost()) link_->read_idle();
  const bool was_cancelled = std::exchange(needs_cancel_, false);
  if (link_->is_lost()) {
    conclude_loss(answer);
    return;
  }
  const std::optional<layout> sent = std::exchange(layout_, {});
  status_ = PQtransactionStatus(link_->handle());
  floats_were_reset_ = link_->take_saw_reset() || floats_were_reset_;

  const bool clean_up_failed = answer.failure && (!sent || answer.succeeded < sent->set_up);
  conclude_clean_up(answer, clean_up_failed);
  if (clean_up_failed) return;
  if (!owed_.reset) demotion_.check(*link_);
  if (!sent) return;
  if (answer.failure && answer.failure->sqlstate == "25006" && !sent->chained &&
      !levels_.is_read_only())
    demotion_.note_refused_write();
  if (should_move_to_primary(answer, *sent)) {
    link_->give_up("the server has turned read-only");  // The request stays pending.
    return;
  }
  conclude_request(answer, *sent);

  // The cancel came too late. Its caller was told of a failure, so the work must not commit.
  if (was_cancelled && status_ == PQTRANS_INTRANS && in_transaction()) {
    link_->queue({.sql = "SELECT 'copool: a statement of this transaction was cancelled'::int",
                  .cached = false});
    link_->seal();
  }
}

void conversation::conclude_loss(reply& answer) {
  const std::optional<layout> sent = std::exchange(layout_, {});
  // The server answers in order, so a failure ahead of the statements shows that they never ran.
  // Not so one of class 08, which a pooler sends in place of replies that it never got.
  const bool failed_early = answer.failure && !answer.failure->sqlstate.starts_with("08") && sent &&
                            answer.succeeded < sent->statements;
  const bool never_ran = !sent || !sent->is_complete || failed_early;
  if (never_ran) return;  // The request stays pending, for a new connection if it may have one.

  holder_ran_ = true;
  if (sent->chained) {
    sent->chained->take_reply(answer, sent->statements, &link_->loss());
    close_request(std::nullopt);
    return;
  }
  levels_.pop_to(0, sent->could_commit ? scope::fate::detached : scope::fate::aborted);
  if (sent->is_awaited) close_request(lost_connection(link_->loss(), sent->could_commit));
}

void conversation::conclude_clean_up(const reply& answer, bool failed) {
  const clean_up done = std::exchange(in_flight_, {});
  if (!failed) {
    if (done.reset) link_->drop_notifications();
    failed_clean_ups_ = 0;
    return;
  }
  // A savepoint that can't be rolled back to has failed the holder's transaction, which is safe.
  if (!done.reset && done.rollback_depth != 0U) return;
  if (++failed_clean_ups_ > 1) {
    link_->give_up("the session could not be cleaned: " + answer.failure.value().message);
  }
  owed_.merge(done);
  owed_.rollback_depth.reset();
  owe_rollback();
}

// A lease's first write was refused whole, so another server can have it instead.
bool conversation::should_move_to_primary(const reply& answer, const layout& sent) const noexcept {
  return demotion_.is_fenced() && answer.failure && answer.failure->sqlstate == "25006" &&
         may_reconnect() && sent.is_awaited && !attachment_ &&
         (sent.may_repeat || !levels_.empty());
}

void conversation::note_set_up(std::size_t reached, const layout& sent) {
  const bool in_own_transaction = sent.is_wrapped || (reached < sent.starts && sent.set_up_commits);
  if (in_own_transaction) owe_rollback();
  if (reached >= sent.starts) {
    settings_applied_ = settings_applied_ || sent.has_settings;
    const std::size_t steps = reached - sent.starts;
    const std::size_t locals = steps > 0 ? std::min(steps - 1, sent.local_count) : 0;
    levels_.note_started(std::min(steps - locals, sent.level_count));
  }
}

bool conversation::should_repeat(const reply& answer, const layout& sent) noexcept {
  if (!answer.failure || !sent.is_awaited) return false;
  if (answer.succeeded >= sent.statements) return answer.stale_plan && sent.may_repeat;
  // Without plpgsql, deallocation fails. The names are forgotten, so a second try gets through.
  return answer.stale_plan || (sent.deallocates && answer.succeeded == sent.set_up + 1);
}

void conversation::prepare_to_repeat(const layout& sent) noexcept {
  path_context_ = sent.path_context;
  if (!sent.begins) return;
  owe_rollback();
  levels_.forget_starts();
}

void conversation::note_health(bool failed_early, bool succeeded) noexcept {
  if (failed_early) levels_.note_failure();
  if (succeeded && is_recovery_) levels_.note_recovery();
}

void conversation::conclude_request(reply& answer, const layout& sent) {
  const std::size_t reached = answer.succeeded;
  const bool failed_early = answer.failure && reached < sent.statements;
  note_set_up(reached, sent);
  holder_ran_ = holder_ran_ || levels_.has_started(0) || (!failed_early && sent.is_complete);

  if (sent.chained && !failed_early) {
    owe_rollback();
    sent.chained->take_reply(answer, sent.statements, nullptr);
    close_request(std::nullopt);
    return;
  }

  if (should_repeat(answer, sent)) {
    prepare_to_repeat(sent);
    return;
  }
  if (!answer.failure && !sent.is_complete) {
    set_up_sent_ = sent.is_awaited;
    return;
  }

  std::optional<error> failure = verdict(answer, sent);
  note_health(failed_early, !failure && sent.is_awaited);
  if (sent.commits && failure) roll_back(*sent.commits, scope::fate::aborted);
  // The server reports success, but a failover could still lose the commit.
  if (!failure && !answer.unconfirmed.empty() && answer.unconfirmed.back() >= sent.statements) {
    failure = unconfirmed_commit();
  }
  if (sent.commits && !failure) levels_.pop_to(*sent.commits, scope::fate::finished);
  // SQL of the holder's own has ended the transaction.
  if (status_ == PQTRANS_IDLE && levels_.has_started(0)) levels_.pop_to(0, scope::fate::detached);
  if (!sent.is_awaited) return;
  results_.swap(answer.results);
  results_.resize(facts_.size());
  close_request(std::move(failure));
}

std::optional<error> conversation::verdict(reply& answer, const layout& sent) const {
  if (answer.failure) {
    const std::size_t count = sent.end - sent.statements;
    const std::size_t index = answer.succeeded - sent.statements;
    if (request_ && request_->is_numbered && answer.succeeded >= sent.statements && index < count) {
      answer.failure->statement = index;
    }
    return sql_error(*std::move(answer.failure));
  }
  for (std::size_t i = 0; i < answer.results.size(); ++i) {
    const bool is_commit = i >= facts_.size() || facts_[i].kind == statement_kind::commit;
    if (is_commit && rolled_back(answer.results[i])) return false_commit();
  }
  return std::nullopt;
}

void conversation::close_request(std::optional<error> failure) {
  if (attachment_) {
    attachment_->settle(failure ? scope::fate::aborted : scope::fate::finished);
    attachment_.reset();
  }
  request_.reset();
  failure_ = std::move(failure);
}

void conversation::fail(error why) {
  // On a new connection, what the holder means for that transaction would commit by itself.
  holder_ran_ = holder_ran_ || !levels_.empty();
  levels_.pop_to(0, scope::fate::aborted);
  close_request(std::move(why));
}

}  // namespace copool::detail
