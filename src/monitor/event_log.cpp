#include "monitor/event_log.hpp"

#include "common/thread.hpp"
#include "monitor/text.hpp"

#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/redirect_error.hpp>

#include <algorithm>
#include <set>

namespace copool::monitoring {
namespace {

constexpr std::string_view log_label = "copool event log";
constexpr std::size_t batch_size = 500;
constexpr std::size_t longest_text = 2048;
// Counting and deleting cost the server more than writing does.
constexpr unsigned writes_between_counts = 5;

pool_config pool_of_one(base_config base) {
  base.name = log_label;  // So that the server, and the doctor, tell it from the base's own.
  base.size = 1;
  base.min_size = base.max_overflow = 0;
  base.acquire_timeout = std::chrono::seconds{5};
  base.query_timeout = std::chrono::seconds{10};
  base.budget.clear();
  base.replicas.clear();
  return {.bases = {std::move(base)}, .on_event = [](const event&) {}};
}

}  // namespace

event_log::event_log(const event_log_options& options, std::function<void(event)> complain)
    : options_{options},
      complain_{std::move(complain)},
      table_{options},
      pool_{pool_of_one(options.base)} {
  net::co_spawn(loop_, run(), [this](const std::exception_ptr&) { loop_.stop(); });
  thread_ = detail::start_thread("copool-log", [this] { loop_.run(); });
}

event_log::~event_log() {
  net::post(loop_, [this] {
    if (!has_buffered()) loop_.stop();
    stopping_ = true;
    pause_.cancel();
    give_up_.expires_after(options_.flush_timeout);
    give_up_.async_wait([this](std::error_code) { loop_.stop(); });
  });
  thread_.join();
  status_.dropped += buffer_.size();
  report_drops();
}

void event_log::add(const event& happened) {
  // Notices can quote values. The log's own complaints would crowd out what it has yet to write.
  if (happened.kind == event_kind::notice || happened.label == log_label) return;
  const std::scoped_lock lock{guard_};
  if (buffer_.size() >= options_.max_buffered) {
    ++status_.dropped;
    return;
  }
  buffer_.push_back({.kind = happened.kind,
                     .base = happened.base,
                     .label = happened.label.substr(0, longest_text),
                     .session = happened.session.substr(0, longest_text),
                     .message = happened.message.substr(0, longest_text),
                     .severity = happened.severity,
                     .time = happened.time});
}

void event_log::complete(monitor_snapshot& figures) const {
  const std::scoped_lock lock{guard_};
  figures.event_log = status_;
  figures.event_log->buffered = buffer_.size();
  if (!counts_) return;
  figures.counts_all_processes = true;
  for (base_report& base : figures.bases) {
    std::uint64_t logged = 0;
    for (const std::string& name : std::set{readable(base.name), in_ascii(base.name)}) {
      if (const auto found = counts_->find(name); found != counts_->end()) logged += found->second;
    }
    // This process's latest may not be in the table yet.
    base.open_transactions = std::max(base.open_transactions, logged);
  }
}

bool event_log::has_buffered() const {
  const std::scoped_lock lock{guard_};
  return !buffer_.empty();
}

net::awaitable<void> event_log::run() {
  for (unsigned turn = 0;; ++turn) {
    const bool last = stopping_;
    try {
      co_await visit_table(!last && turn % writes_between_counts == 0);
    } catch (const error& failure) {
      // Its text can vary with each attempt.
      note_problem(failure.what(), failure.code().message() + failure.sqlstate());
    } catch (const std::exception& failure) {
      note_problem(failure.what(), failure.what());
    }
    if (last) co_return;
    if (stopping_) continue;
    net_error_code woken;
    pause_.expires_after(options_.write_interval);
    co_await pause_.async_wait(net::redirect_error(net::use_awaitable, woken));
  }
}

net::awaitable<void> event_log::visit_table(bool recount) {
  if (!recount && !has_buffered()) co_return;
  auto conn = co_await pool_.acquire(log_label);
  // Every time, since the table may have been dropped, or upgraded by another process.
  co_await table_.open(conn);
  co_await write_buffered(conn);
  if (!recount) co_return;

  co_await table_.delete_expired(conn);
  warning_counts counts = co_await table_.count_open_transactions(conn);
  report_drops();
  const std::scoped_lock lock{guard_};
  counts_ = std::move(counts);
  status_.problem.clear();
}

net::awaitable<void> event_log::write_buffered(lease& conn) {
  // Bounded, so that a flood of events can't put off the deleting.
  for (std::size_t done = 0; done < options_.max_buffered; done += batch_size) {
    std::vector<event> batch;
    {
      const std::scoped_lock lock{guard_};
      std::copy_n(buffer_.begin(), std::min(buffer_.size(), batch_size), std::back_inserter(batch));
    }
    if (batch.empty()) co_return;

    co_await table_.insert(conn, batch, next_number_);
    next_number_ += std::ssize(batch);
    const std::scoped_lock lock{guard_};
    buffer_.erase(buffer_.begin(), buffer_.begin() + std::ssize(batch));
    status_.written += batch.size();
  }
}

void event_log::note_problem(const std::string& problem, const std::string& cause) {
  std::unique_lock lock{guard_};
  counts_.reset();
  const bool was_working = std::exchange(status_.problem, problem).empty();
  lock.unlock();
  if (std::exchange(last_cause_, cause) != cause || was_working) {
    say("the event log isn't working: " + problem);
  }
}

void event_log::report_drops() {
  std::unique_lock lock{guard_};
  const std::uint64_t count = status_.dropped - std::exchange(drops_reported_, status_.dropped);
  lock.unlock();
  if (count > 0) say("the event log has lost " + counted(count, "event"));
}

void event_log::say(std::string message) const {
  complain_({.kind = event_kind::events_dropped,
             .base = options_.base.name,
             .label = std::string{log_label},
             .message = std::move(message),
             .severity = severity::error});
}

}  // namespace copool::monitoring
