// What holders ask for, and how it is sent. conversation_replies.cpp has what comes back.

#include "postgres/conversation.hpp"

#include "postgres/chain.hpp"
#include "postgres/diagnostics.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {

void conversation::clean_up::merge(const clean_up& other) noexcept {
  if (other.rollback_depth) {
    rollback_depth =
        std::min(rollback_depth.value_or(*other.rollback_depth), *other.rollback_depth);
  }
  reset = reset || other.reset;
  foreign_statements = foreign_statements || other.foreign_statements;
}

void conversation::attach(opened_connection fresh) {
  link_ = std::move(fresh.link);
  after_reset_ = std::move(fresh.after_reset);
  is_pooled_ = fresh.is_pooled;
  demotion_ = demotion_watch{fresh.demotion_sign};
  status_ = PQTRANS_IDLE;
  owed_ = {};
  in_flight_ = {};
  failed_clean_ups_ = 0;
  layout_.reset();
  needs_cancel_ = false;
  set_up_sent_ = false;
  settings_applied_ = false;
}

bool conversation::in_transaction() const noexcept {
  return status_ != PQTRANS_IDLE && owed_.rollback_depth != 0U;
}

void conversation::reclaim() noexcept {
  if (!std::exchange(lent_, false)) return;
  if (!link_->reclaim()) link_->give_up("the native handle was left busy or broken");
  status_ = PQtransactionStatus(link_->handle());
  if (status_ == PQTRANS_IDLE && levels_.has_started(0)) levels_.pop_to(0, scope::fate::detached);
}

PGconn* conversation::lend() noexcept {
  lent_ = was_lent_ = holder_sent_ = holder_ran_ = floats_were_reset_ = true;
  demotion_.note_anything();
  link_->lend();
  return link_->handle();
}

void conversation::notice_drops() noexcept {
  levels_.heed_give_ups();
  // Cancelling inside a transaction would fail it, so there the rows are skipped instead.
  if (attachment_ && !attachment_->is_open()) drop_attachment(levels_.empty() && !in_transaction());
  // While a batch of the holder's is out, it isn't known which levels have started.
  const std::optional<std::size_t> dropped = levels_.outermost_dropped();
  if (!dropped) return;
  if (!layout_) {
    reclaim();
    roll_back(*dropped, scope::fate::detached);
  } else if (!layout_->is_awaited) {
    needs_cancel_ = true;
  }
}

void conversation::drop_attachment(bool cancel) noexcept {
  attachment_->settle(scope::fate::detached);
  const bool is_copy_in = request_ && request_->mode == request_mode::copy_in;
  attachment_.reset();
  discard_batch(cancel || is_copy_in);
}

void conversation::discard_batch(bool cancel) noexcept {
  request_.reset();
  if (!layout_) return;
  layout_->is_awaited = false;
  layout_->chained = nullptr;
  link_->discard_rest();
  needs_cancel_ = needs_cancel_ || cancel;
}

void conversation::abandon(bool cancelled) noexcept {
  levels_.excuse(cancelled);
  if (cancelled && layout_ && layout_->is_awaited) {
    levels_.note_failure();
  } else if (cancelled) {
    levels_.note_give_up();
  }
  if (attachment_) drop_attachment(true);
  discard_batch(true);
  // It waited in vain for a clean-up's reply, and so would each later holder.
  if (cancelled && link_->is_sealed()) needs_cancel_ = true;
}

std::optional<error> conversation::admit(const scope* within) {
  reclaim();
  notice_drops();
  levels_.excuse(false);
  if (attachment_ && attachment_.get() != within) {
    return error{errc::busy, "a stream or COPY is under way on this lease"};
  }
  if (within == nullptr || within->is_open()) return std::nullopt;
  if (within->state() == scope::fate::aborted) {
    return error{link_->is_lost() ? errc::connection_lost : errc::detached,
                 "an earlier failure has ended this transaction, stream or COPY"};
  }
  return error{errc::detached, "this transaction, stream or COPY has ended"};
}

expected<std::shared_ptr<scope>> conversation::begin(const scope* within,
                                                     transaction_options options) {
  if (within == nullptr && (!levels_.empty() || in_transaction())) {
    return error{errc::busy, "a transaction is open on this lease already: use savepoint()"};
  }
  return levels_.push(options);
}

void conversation::roll_back(std::size_t depth, scope::fate fate) noexcept {
  if (levels_.has_started(depth) && status_ != PQTRANS_IDLE) owed_.merge({.rollback_depth = depth});
  levels_.pop_to(depth, fate);
}

void conversation::owe_rollback() noexcept {
  if (status_ != PQTRANS_IDLE) owed_.merge({.rollback_depth = 0});
}

bool conversation::would_end_transaction(const request& work) const {
  if (work.mode == request_mode::script)
    return script_ends_transaction(work.statements.front().text);
  return std::ranges::any_of(facts_, ends_transaction, &sql_facts::kind);
}

bool conversation::controls_transaction() const noexcept {
  return std::ranges::any_of(facts_, [](const sql_facts& each) {
    return ends_transaction(each.kind) || each.kind == statement_kind::other_control;
  });
}

std::optional<error> conversation::check_pooled(const request& work) const {
  const bool is_script = work.mode == request_mode::script;
  for (const sql_facts& each : facts_) {
    if (auto refused =
            check_for_pooler(is_script ? facts_of_script(work.statements.front().text) : each))
      return refused;
  }
  if (facts_.size() == 1 && facts_.front().reads_sequence_state && levels_.empty() &&
      !in_transaction()) {
    return error{errc::bad_argument,
                 "behind a pooler, currval and lastval outside a transaction would give another "
                 "client's value: use RETURNING"};
  }
  // Anything else could go on after the transaction that has the request's role.
  const bool is_wrappable = work.is_pipelined() && !work.sets_up && !controls_transaction();
  if (settings_.empty() || !levels_.empty() || is_wrappable) return std::nullopt;
  return error{errc::bad_argument,
               "behind a pooler, a request's role and settings need a transaction that the pool "
               "can see: use begin() for a script, a COPY or the native handle, and in place of "
               "BEGIN"};
}

std::optional<error> conversation::check_failed(const request& work) {
  if (!levels_.has_failed()) return std::nullopt;
  const bool is_empty = work.statements.empty();
  if (!is_empty && sql_scanner{work.statements.front().text}.next().is("rollback"))
    return std::nullopt;
  if (!work.commits) return is_empty ? std::nullopt : std::optional{transaction_has_failed()};
  roll_back(*work.commits, scope::fate::aborted);
  return false_commit();
}

std::optional<error> conversation::submit(const request& work) {
  facts_.clear();
  for (const statement& each : work.statements) {
    const expected<sql_facts> facts = check_statement(each, work.mode);
    if (facts) {
      facts_.push_back(*facts);
    } else if (!work.is_numbered) {
      return facts.error();
    } else {
      return error{facts.code(),
                   "statement " + std::to_string(facts_.size()) + ": " + facts.error().what(),
                   {.statement = facts_.size()}};
    }
  }
  if (auto refused = is_pooled_ ? check_pooled(work) : std::nullopt) return refused;
  for (std::size_t i = 0; i < facts_.size(); ++i) {
    const bool may_set =
        facts_[i].kind != statement_kind::plannable || facts_[i].lasting_use != nullptr;
    if (may_set) demotion_.note_sql(work.statements[i].text);
  }
  demotion_.note_settings(settings_);
  if (!levels_.empty() && would_end_transaction(work)) {
    return error{errc::bad_argument,
                 "a transaction from begin() is ended by its commit() or rollback()"};
  }
  // The server would report success, and go on with the script.
  if (work.mode == request_mode::script && status_ == PQTRANS_INERROR && in_transaction() &&
      classify(work.statements.front().text) == statement_kind::commit) {
    owe_rollback();
    return false_commit();
  }
  if (auto refused = check_failed(work)) return refused;
  is_recovery_ = levels_.has_failed() && !facts_.empty();
  skips_cache_ = skips_cache_ || std::ranges::any_of(facts_, &sql_facts::upsets_names);
  request_ = work;
  set_up_sent_ = false;
  return std::nullopt;
}

expected<std::shared_ptr<scope>> conversation::submit_attached(statement work, request_mode mode) {
  attached_statement_ = std::move(work);
  if (auto refused = submit({.statements = {&*attached_statement_, 1}, .mode = mode})) {
    return *std::move(refused);
  }
  attachment_ = std::make_shared<scope>(false);
  return attachment_;
}

void conversation::end_copy() noexcept {
  if (layout_) layout_->could_commit = !in_transaction();
  link_->end_copy();
}

void conversation::queue_clean_up() {
  if (owed_.rollback_depth) {
    transaction_stack::queue_rollback(*link_, *owed_.rollback_depth);
    status_ = *owed_.rollback_depth == 0 ? PQTRANS_IDLE : PQTRANS_INTRANS;
  }
  if (owed_.reset) {
    // In a transaction of its own, or a failure of the next statement would undo it.
    link_->queue({.sql = "BEGIN"});
    queue_reset(*link_);
    if (owed_.foreign_statements) queue_foreign_deallocation(*link_);
    after_reset_.queue(*link_);
    link_->queue({.sql = "COMMIT"});
    floats_were_reset_ = false;
  }
  in_flight_.merge(std::exchange(owed_, {}));
}

void conversation::queue_set_up() {
  if (status_ == PQTRANS_INERROR) return;
  output_fixes fixes = in_flight_.reset ? output_fixes{} : output_fixes::reported_by(*link_);
  fixes.float_digits = std::exchange(floats_were_reset_, false) && after_reset_.fixes.float_digits;
  if (status_ != PQTRANS_IDLE) {
    fixes.queue(*link_, is_pooled_ ? setting_scope::transaction : setting_scope::session);
    return;
  }
  const bool settings = !settings_applied_ && !settings_.empty() && !is_pooled_;
  const bool deallocation = link_->cache().wants_deallocation();
  if (!settings && !deallocation && !fixes.any()) return;

  link_->queue({.sql = "BEGIN"});
  if (deallocation) queue_retired_deallocation(*link_);
  if (settings) {
    queue_settings(*link_, settings_, setting_scope::session);
    fixes.cover(settings_);
  }
  fixes.queue(*link_);
  link_->queue({.sql = "COMMIT"});
  layout_->set_up_commits = true;
  layout_->has_settings = settings;
  layout_->deallocates = deallocation;
}

// Behind a pooler, each transaction gets the request's settings anew. They go ahead of any
// savepoint, whose rollback would undo them.
void conversation::queue_starts(const request& work) {
  const bool has_locals = is_pooled_ && !settings_.empty();
  layout_->is_wrapped = has_locals && levels_.empty() && work.is_pipelined();
  if (layout_->is_wrapped) link_->queue({.sql = "BEGIN"});
  layout_->begins = levels_.queue_begin(*link_);
  if ((layout_->begins || layout_->is_wrapped) && has_locals) {
    const std::size_t before = link_->steps_queued();
    queue_settings(*link_, settings_, setting_scope::transaction);
    output_fixes disturbed;
    disturbed.cover(settings_);
    disturbed.queue(*link_, setting_scope::transaction);
    layout_->local_count = link_->steps_queued() - before;
  }
  levels_.queue_savepoints(*link_);
}

void conversation::queue_statements(const request& work) {
  const delivery rows = work.mode == request_mode::stream ? delivery::row_by_row : delivery::kept;
  const std::size_t context = naming_context(settings_);
  for (std::size_t i = 0; i < work.statements.size(); ++i) {
    const statement& each = work.statements[i];
    link_->queue({.sql = each.text,
                  .arguments = &each.arguments,
                  .cached = each.cached && facts_[i].is_cacheable() && !skips_cache_,
                  .context = context + path_context_,
                  .may_lack_hints = facts_[i].may_lack_hints,
                  .rows = rows});
    if (facts_[i].sets_path) path_context_ = naming_context(each);
  }
}

void conversation::lay_out(const request& work) {
  layout& parts = layout_.emplace(layout{});
  const bool has_work = work.needs_session() && !set_up_sent_;
  parts.set_up = link_->steps_queued();
  if (has_work) queue_set_up();
  parts.starts = link_->steps_queued();
  if (has_work) queue_starts(work);
  parts.statements = link_->steps_queued();
  parts.level_count = parts.is_wrapped ? 0 : parts.statements - parts.starts - parts.local_count;

  parts.path_context = path_context_;
  if (work.is_pipelined()) queue_statements(work);
  if (work.chained != nullptr) work.chained->queue(*link_);
  parts.chained = work.chained;
  parts.end = link_->steps_queued();
  if (parts.is_wrapped) link_->queue({.sql = "COMMIT"});
  parts.is_complete = work.is_pipelined() || work.chained != nullptr || !link_->has_batch();
  if (work.commits && (has_work || levels_.has_started(*work.commits))) {
    transaction_stack::queue_commit(*link_, *work.commits);
  }
  parts.commits = work.commits;

  const bool autocommits = levels_.empty() && !in_transaction() && !work.statements.empty();
  // CALL and DO can commit part of a batch.
  parts.may_repeat =
      (autocommits || parts.begins) && std::ranges::all_of(facts_, [](const sql_facts& each) {
        return each.kind == statement_kind::plannable;
      });
  parts.could_commit = parts.is_complete && work.mode != request_mode::copy_in &&
                       (autocommits || controls_transaction() || work.commits == 0U ||
                        work.mode == request_mode::script);
}

void conversation::send() {
  const request work = request_.value();
  queue_clean_up();
  lay_out(work);
  holder_sent_ = holder_sent_ || work.needs_session();
  if (link_->has_batch()) {
    link_->seal();
  } else if (!work.statements.empty()) {
    link_->send_alone(work.statements.front().text, work.mode == request_mode::script);
  } else {
    layout_.reset();
    if (work.commits) levels_.pop_to(*work.commits, scope::fate::finished);
    results_.clear();
    close_request(std::nullopt);
  }
}

bool conversation::detach() noexcept {
  notice_drops();
  const bool left_busy = lent_ && PQtransactionStatus(link_->handle()) == PQTRANS_ACTIVE;
  reclaim();
  const bool attached = attachment_ != nullptr;
  abandon(false);
  return attached || left_busy;
}

bool conversation::end_lease(bool reset_session) noexcept {
  notice_drops();
  const bool left_open = !link_->is_lost() && (!levels_.empty() || in_transaction());
  levels_.pop_to(0, scope::fate::detached);
  owe_rollback();
  // Behind a pooler, a reset would reach some other client's backend.
  if (holder_sent_ && !is_pooled_ && (reset_session || insists_on_reset_ || !settings_.empty())) {
    owed_.merge({.reset = true, .foreign_statements = link_->take_saw_prepare() || was_lent_});
  }
  demotion_.end_lease(*link_, owed_.reset || is_pooled_);
  link_->drop_notifications();
  attached_statement_.reset();
  results_.clear();
  failure_.reset();
  settings_.clear();
  path_context_ = 0;
  skips_cache_ = false;
  insists_on_reset_ = settings_applied_ = holder_sent_ = holder_ran_ = was_lent_ = false;
  return left_open;
}

void conversation::send_clean_up() {
  if (!owed_.any() || link_->is_sealed() || link_->is_lost()) return;
  queue_clean_up();
  // A pooler keeps the backend from its other clients until the Sync.
  if (is_pooled_) link_->seal();
  link_->flush();
}

bool conversation::is_unsettled() const noexcept {
  return !layout_ && !link_->is_lost() && (owed_.any() || link_->has_batch());
}

void conversation::settle() {
  if (!is_unsettled()) return;
  if (!link_->is_sealed()) {
    queue_clean_up();
    link_->seal();
  } else if (link_->advance(true) == progress::done) {
    conclude();
  }
}

}  // namespace copool::detail
