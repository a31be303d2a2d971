#include "postgres/connection.hpp"

#include "postgres/diagnostics.hpp"
#include "postgres/string_arguments.hpp"
#include "postgres/types/formats.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <algorithm>

namespace copool::detail {
namespace {

constexpr std::string_view out_of_step = "the server's replies don't match the statements sent";
// Too short for anyone to have seen its backend end since. It spares a busy connection a look.
constexpr std::chrono::microseconds just_answered{200};
// libpq takes a longer description of arguments for a broken stream.
constexpr int most_described = 7'000;

// libpq before 18 can leave decrypted bytes inside OpenSSL, where polling the socket misses them.
// OpenSSL is libpq's dependency rather than ours, hence the look-up.
bool has_decrypted_input(PGconn* conn) noexcept {
  void* ssl = PQsslStruct(conn, "OpenSSL");
  if (ssl == nullptr) return false;
  static auto* const pending =
      reinterpret_cast<int (*)(const void*)>(dlsym(RTLD_DEFAULT, "SSL_pending"));
  return pending != nullptr && pending(ssl) > 0;
}

bool all_read_in_binary(const PGresult* rows) noexcept {
  for (int column = 0; column < PQnfields(rows); ++column) {
    if (!reads_in_binary(PQftype(rows, column))) return false;
  }
  return true;
}

bool is_fatal(const diagnostics& report) noexcept {
  return report.severity == "FATAL" || report.severity == "PANIC";
}

// The server's function that made a report, for where its SQLSTATE says too little.
std::string_view source_of(const PGresult& report) noexcept {
  const char* function = PQresultErrorField(&report, PG_DIAG_SOURCE_FUNCTION);
  return function != nullptr ? function : "";
}

// A schema change can outdate the result's types, or the argument types that the server inferred.
bool is_stale_plan(const PGresult& report, const diagnostics& fields) noexcept {
  const std::string_view source = source_of(report);
  if (fields.context.starts_with("unnamed portal parameter")) return true;
  if (!fields.context.empty()) return false;  // It comes from inside a function.
  return source == "RevalidateCachedQuery" || source == "FetchPreparedStatement" ||
         fields.sqlstate == "42883" || fields.sqlstate == "42804";
}

}  // namespace

connection::connection(connection_handle opened, descriptor duplicate, std::size_t cache_size)
    : handle_{std::move(opened)}, socket_{std::move(duplicate)}, cache_{cache_size} {
  adopt();
}

void connection::adopt() noexcept {
  PQsetErrorVerbosity(handle(), PQERRORS_DEFAULT);
  check(PQsetnonblocking(handle(), 1) == 0 ? 1 : 0);
  PQsetNoticeReceiver(
      handle(),
      [](void* target, const PGresult* report) noexcept {
        auto& self = *static_cast<connection*>(target);
        diagnostics fields = read_diagnostics(*report);
        if (source_of(*report) == "SyncRepWaitForLSN")
          self.reply_.unconfirmed.push_back(self.reply_.succeeded);
        // An idle connection's farewell arrives as a notice.
        if (is_fatal(fields)) {
          self.last_words_ = std::move(fields);
        } else if (self.on_notice_) {
          self.on_notice_(fields);
        }
      },
      this);
}

descriptor connection::close() noexcept {
  if (!loss_) loss_.emplace().message = "closed";
  handle_.reset();
  return std::move(socket_);
}

void connection::check(int sent) noexcept {
  if (sent != 1) note_loss();
}

void connection::note_loss() noexcept {
  if (loss_) return;
  loss_ =
      last_words_ ? *last_words_ : diagnostics{.message = single_line(PQerrorMessage(handle()))};
}

void connection::give_up(std::string why) {
  if (!loss_) loss_ = diagnostics{.message = std::move(why)};
}

void connection::start(stage first) noexcept {
  stage_ = first;
  reply_.results.clear();
  reply_.succeeded = 0;
  reply_.failure.reset();
  reply_.unconfirmed.clear();
  reply_.stale_plan = false;
  rows_streamed_ = 0;
}

void connection::queue(const step& next) {
  if (stage_ == stage::idle) {
    start(stage::open);
    check(PQenterPipelineMode(handle()));
    // libpq carries single-row mode from outside a pipeline into the first command in it.
    if (std::exchange(maybe_single_row_, false)) {
      check(PQsendPrepare(handle(), "", "", 0, nullptr));
      expected_.push_back({.cached = nullptr, .is_parse = true, .rows = delivery::dropped});
    }
  }
  ++steps_;
  static const params none;
  wire_.load(next.arguments != nullptr ? *next.arguments : none);
  std::string hinted;
  if (next.may_lack_hints && wire_.has_untyped())
    hinted = type_unhinted_strings(next.sql.view(), wire_);
  const terminated_text sql = hinted.empty() ? next.sql : hinted;
  const bool may_cache = next.cached && (wire_.count() <= most_described || !wire_.has_untyped());
  prepared_statement* cached =
      may_cache ? cache_.find_or_add(sql.view(), next.context,
                                     {wire_.types(), static_cast<std::size_t>(wire_.count())})
                : nullptr;
  if (cached != nullptr && cached->is_unsafe) cached = nullptr;
  if (cached == nullptr) {
    check(PQsendQueryParams(handle(), sql.c_str(), wire_.count(), wire_.types(), wire_.values(),
                            wire_.lengths(), wire_.formats(), 0));
  } else {
    if (!std::exchange(cached->sent, true)) queue_parse(*cached);
    check(PQsendQueryPrepared(handle(), cached->name.c_str(), wire_.count(), wire_.values(),
                              wire_.lengths(), wire_.formats(), cached->binary ? 1 : 0));
  }
  expected_.push_back({.cached = cached, .is_parse = false, .rows = next.rows});
  if (expected_.size() == 1) expect_next();
}

void connection::queue_parse(prepared_statement& fresh) {
  check(
      PQsendPrepare(handle(), fresh.name.c_str(), fresh.sql.c_str(), wire_.count(), wire_.types()));
  const bool is_inferred = wire_.has_untyped();
  if (is_inferred) {
    check(PQsendDescribePrepared(handle(), fresh.name.c_str()));
    expected_.push_back({.cached = nullptr, .is_parse = true, .rows = delivery::dropped});
  }
  expected_.push_back(
      {.cached = &fresh, .is_parse = true, .rows = delivery::dropped, .describes = is_inferred});
}

void connection::flush() noexcept {
  if (PQflush(handle()) < 0) note_loss();
}

void connection::seal() noexcept {
  stage_ = stage::sealed;
  check(PQpipelineSync(handle()));
}

void connection::send_alone(terminated_text sql, bool several) {
  start(stage::alone);
  steps_ = 1;
  check(PQexitPipelineMode(handle()));
  // An extended-protocol COPY has two Syncs, and an early failure would answer both.
  check(PQsendQuery(handle(), sql.c_str()));
  // A script's rows are dropped, so they needn't all be in memory at once.
  maybe_single_row_ = several && PQsetSingleRowMode(handle()) == 1;
  expected_.push_back(
      {.cached = nullptr, .is_parse = false, .rows = several ? delivery::dropped : delivery::kept});
}

bool connection::read_socket() noexcept { return PQconsumeInput(handle()) == 1; }

progress connection::advance(bool read) {
  for (;; read = true) {
    if (is_lost()) return progress::done;
    // Sending can read too, so it comes before parsing. What arrived before a loss still counts.
    const int unsent = !read || read_socket() ? PQflush(handle()) : -1;
    const progress state = parse();
    if (state != progress::row && (unsent < 0 || PQstatus(handle()) != CONNECTION_OK)) note_loss();
    if (is_lost()) return progress::done;
    if (std::exchange(sent_while_parsing_, false) && state == progress::needs_input) continue;
    if (unsent == 1 && (state == progress::copying_in || state == progress::needs_input)) {
      return progress::needs_either;
    }
    if (state != progress::needs_input || !has_decrypted_input(handle())) return state;
  }
}

progress connection::parse() {
  if (!rows_.empty() && !discarding_) return progress::row;
  while (!reply_complete_) {
    if (copying_) {
      if (const std::optional<progress> pause = accept_copy(copying_ == progress::copying_in)) {
        return *pause;
      }
    }
    if (PQisBusy(handle()) == 1) return progress::needs_input;
    PGresult* arrived = PQgetResult(handle());
    if (arrived != nullptr) {
      if (const std::optional<progress> pause = accept(result_handle{arrived})) return *pause;
    } else if (stage_ == stage::alone || PQstatus(handle()) != CONNECTION_OK) {
      reply_complete_ = true;
    } else if (++answered_ > expected_.size() + 1) {
      give_up(std::string{out_of_step});
      reply_complete_ = true;
    } else {
      expect_next();
    }
  }
  return progress::done;
}

void connection::expect_next() noexcept {
  if (answered_ < expected_.size() && expected_[answered_].rows == delivery::row_by_row) {
#ifdef LIBPQ_HAS_CHUNK_MODE
    // Enough to spread a result's cost, and few enough for rows that are large or slow to come.
    PQsetChunkedRowsMode(handle(), 32);
#else
    PQsetSingleRowMode(handle());
#endif
  }
}

copool::row connection::take_row() {
  copool::row next = rows_[rows_taken_];
  if (++rows_taken_ == rows_.size()) rows_ = {};
  return next;
}

std::optional<progress> connection::accept(result_handle arrived) {
  PGresult* raw = arrived.get();
  switch (PQresultStatus(raw)) {
    case PGRES_PIPELINE_SYNC:
      if (answered_ < expected_.size()) give_up(std::string{out_of_step});
      reply_complete_ = true;
      break;
    case PGRES_PIPELINE_ABORTED:
      break;
#ifdef LIBPQ_HAS_CHUNK_MODE
    case PGRES_TUPLES_CHUNK:
#endif
    case PGRES_SINGLE_TUPLE:
      if (discarding_ || stage_ == stage::alone) break;
      rows_ = result{arrived.release()};
      rows_taken_ = 0;
      rows_streamed_ += rows_.size();
      return progress::row;
    case PGRES_COPY_IN:
      copying_ = progress::copying_in;
      break;
    case PGRES_COPY_OUT:
      copying_ = progress::copying_out;
      break;
    case PGRES_COMMAND_OK:
    case PGRES_TUPLES_OK:
    case PGRES_EMPTY_QUERY:
      accept_success(std::move(arrived));
      break;
    case PGRES_COPY_BOTH:
      give_up("the server started a replication stream");
      return progress::done;
    default:
      accept_failure(*raw);
  }
  return std::nullopt;
}

std::optional<progress> connection::accept_copy(bool inward) {
  const bool wanted =
      !discarding_ && stage_ == stage::alone && expected_.front().rows == delivery::kept;
  if (inward) {
    if (wanted) return progress::copying_in;
    check(PQputCopyEnd(handle(), "the client did not finish this COPY"));
    sent_while_parsing_ = true;
    copying_.reset();
    return std::nullopt;
  }
  for (collect_copy_rows(); !copy_rows_.empty(); collect_copy_rows()) {
    if (wanted) return progress::copying_out;
    copy_rows_.clear();
  }
  return copying_ ? std::optional{progress::needs_input} : std::nullopt;
}

// The end of the data is noted only when no rows are waiting, so that it can't overtake them.
void connection::collect_copy_rows() {
  constexpr std::size_t enough = std::size_t{64} * 1024;
  while (!copy_ended_ && copy_rows_.size() < enough) {
    char* data = nullptr;
    const int length = PQgetCopyData(handle(), &data, 1);
    copy_ended_ = length < 0;
    if (length <= 0) break;
    const std::unique_ptr<char, void (*)(void*)> owned{data, PQfreemem};
    copy_rows_.append(data, static_cast<std::size_t>(length));
  }
  if (copy_rows_.empty() && std::exchange(copy_ended_, false)) copying_.reset();
}

void connection::accept_success(result_handle arrived) {
  if (answered_ >= expected_.size()) return;
  const expectation& expected = expected_[answered_];
  if (expected.is_parse) {
    if (expected.cached == nullptr) return;
    prepared_statement& parsed = *expected.cached;
    parsed.ready = true;
    parsed.is_unsafe =
        expected.describes && !may_keep_inferred_types(parsed.sql, parsed.types, *arrived);
    return;
  }
  PGresult* raw = arrived.get();
  if (expected.cached == nullptr) {
    note_tag(PQcmdStatus(raw));
  } else if (!expected.cached->binary) {
    expected.cached->binary = all_read_in_binary(raw);
  }
  if (expected.rows != delivery::dropped) reply_.results.emplace_back(arrived.release());
  if (stage_ != stage::alone) ++reply_.succeeded;
}

void connection::accept_failure(const PGresult& report) {
  diagnostics fields = read_diagnostics(report);
  if (is_fatal(fields)) last_words_ = fields;
  // An error without a SQLSTATE is libpq's own, and says nothing of what the server did.
  if (fields.sqlstate.empty()) {
    if (last_words_) note_loss();
    give_up(std::move(fields.message));
    reply_complete_ = true;
    return;
  }
  if (reply_.failure) return;
  prepared_statement* cached = answered_ < expected_.size() ? expected_[answered_].cached : nullptr;
  const auto parsed_now = [&](const expectation& each) {
    return each.is_parse && each.cached == cached;
  };
  if (cached != nullptr && rows_streamed_ == 0 && is_stale_plan(report, fields) &&
      std::ranges::none_of(expected_, parsed_now)) {
    reply_.stale_plan = true;
    // Bad input looks like an outdated argument type, and must not empty the cache.
    if (fields.context.empty()) {
      cache_.retire_all();
    } else {
      cache_.retire(*cached);
    }
  }
  reply_.failure = std::move(fields);
}

void connection::note_tag(std::string_view tag) noexcept {
  saw_prepare_ = saw_prepare_ || tag == "PREPARE";
  saw_reset_ = saw_reset_ || tag == "RESET" || tag == "DISCARD ALL";
  if (tag == "DEALLOCATE ALL" || tag == "DISCARD ALL") server_dropped_cache_ = true;
}

reply& connection::finish() noexcept {
  for (const expectation& each : expected_) {
    if (each.is_parse && each.cached != nullptr && !each.cached->ready) cache_.retire(*each.cached);
  }
  // Retired rather than forgotten: later steps of the batch may have prepared some.
  if (std::exchange(server_dropped_cache_, false)) cache_.retire_all();
  if (last_words_) note_loss();
  expected_.clear();
  cache_.release_taken();
  answered_ = 0;
  answered_at_ = std::chrono::steady_clock::now();
  steps_ = 0;
  stage_ = stage::idle;
  copying_.reset();
  rows_ = {};
  copy_rows_.clear();
  copy_ended_ = false;
  reply_complete_ = false;
  discarding_ = false;
  return reply_;
}

void connection::put_copy_data(std::string_view data) noexcept {
  check(PQputCopyData(handle(), data.data(), static_cast<int>(data.size())));
}

void connection::end_copy() noexcept {
  copying_.reset();
  check(PQputCopyEnd(handle(), nullptr));
}

void connection::read_idle() noexcept {
  bool alive = true;
  do {
    alive = read_socket();
    static_cast<void>(PQisBusy(handle()));  // Parses.
  } while (alive && has_decrypted_input(handle()));
  if (!alive || last_words_) note_loss();
}

void connection::look_for_farewell() noexcept {
  if (std::chrono::steady_clock::now() - answered_at_ < just_answered) return;
  pollfd input{socket(), POLLIN, 0};
  if (::poll(&input, 1, 0) != 1) return;
  if (has_batch()) {
    seal();
  } else {
    read_idle();
  }
}

std::optional<notification> connection::take_notification() {
  const std::unique_ptr<PGnotify, void (*)(void*)> next{PQnotifies(handle()), PQfreemem};
  if (!next) return std::nullopt;
  return notification{.channel = next->relname, .payload = next->extra, .process_id = next->be_pid};
}

void connection::drop_notifications() noexcept {
  if (is_lost() || has_batch()) return;  // Looking for them parses, which must not skip ahead.
  while (take_notification()) {
  }
}

void connection::lend() noexcept { check(PQexitPipelineMode(handle())); }

bool connection::reclaim() noexcept {
  const PGTransactionStatusType status = PQtransactionStatus(handle());
  if (status == PQTRANS_ACTIVE || status == PQTRANS_UNKNOWN || PQexitPipelineMode(handle()) != 1) {
    return false;
  }
  PQuntrace(handle());
  maybe_single_row_ = true;
  adopt();
  return true;
}

}  // namespace copool::detail
