#pragma once

#include "common/descriptor.hpp"
#include "postgres/statement_cache.hpp"
#include "postgres/types/wire_arguments.hpp"

#include <copool/error.hpp>
#include <copool/notification.hpp>
#include <copool/params.hpp>
#include <copool/result.hpp>

#include <libpq-fe.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace copool::detail {

struct connection_closer {
  void operator()(PGconn* conn) const noexcept { PQfinish(conn); }
};
using connection_handle = std::unique_ptr<PGconn, connection_closer>;

struct result_clearer {
  void operator()(PGresult* rows) const noexcept { PQclear(rows); }
};
// Cheaper than a `result`, for the many replies that are only looked at.
using result_handle = std::unique_ptr<PGresult, result_clearer>;

// A string that libpq can take without a copy.
class terminated_text {
 public:
  // NOLINTBEGIN(*-explicit-*): it stands for either kind of string.
  constexpr terminated_text(const char* text) noexcept : view_{text} {}
  terminated_text(const std::string& text) noexcept : view_{text} {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] std::string_view view() const noexcept { return view_; }
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both constructors ensure the NUL.
  [[nodiscard]] const char* c_str() const noexcept { return view_.data(); }

 private:
  std::string_view view_;
};

// What becomes of a step's rows.
enum class delivery : unsigned char { dropped, kept, row_by_row };

// One statement of a batch.
struct step {
  terminated_text sql;
  const params* arguments = nullptr;
  bool cached = true;
  std::size_t context = 0;      // Its naming_context(), which is part of the cache's key.
  bool may_lack_hints = false;  // As in sql_facts.
  delivery rows = delivery::dropped;
};

// What the server made of a batch.
struct reply {
  std::vector<result> results;  // Of the steps whose rows are kept, in order.
  std::size_t succeeded = 0;    // Steps before the first failure.
  std::optional<diagnostics> failure;
  std::vector<std::size_t>
      unconfirmed;          // Steps whose wait for synchronous replication was cancelled.
  bool stale_plan = false;  // It failed only because its cached statement is outdated or missing.
};

enum class progress : unsigned char {
  done,          // The reply is complete, or the connection is lost.
  needs_input,   // Wait until the socket is readable.
  needs_either,  // Wait until it is readable or writable.
  row,           // take_row() has one.
  copying_in,
  copying_out,
};

[[nodiscard]] constexpr bool is_waiting(progress state) noexcept {
  return state == progress::needs_input || state == progress::needs_either;
}

// One libpq connection that never blocks. Steps are queued into a batch, which the server runs as
// they arrive and stops at the first failure. A batch has one Sync, and no other is begun until it
// is answered. Not thread-safe.
class connection {
 public:
  using notice_handler = std::function<void(const diagnostics&)>;

  // `duplicate` is another descriptor of its socket: libpq closes its own when it sees fit.
  connection(connection_handle opened, descriptor duplicate, std::size_t cache_size);
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() = default;

  // How long the network took when the connection was new.
  std::chrono::steady_clock::duration round_trip{};

  [[nodiscard]] int socket() const noexcept { return socket_.get(); }
  [[nodiscard]] PGconn* handle() const noexcept { return handle_.get(); }
  [[nodiscard]] statement_cache& cache() noexcept { return cache_; }
  void on_notice(notice_handler handler) { on_notice_ = std::move(handler); }
  // Says goodbye. The socket that it returns shows when the server has hung up.
  [[nodiscard]] descriptor close() noexcept;

  // Starts a batch, or adds to one that isn't sealed.
  void queue(const step& next);
  // Sends what is queued, but asks for no reply yet.
  void flush() noexcept;
  void seal() noexcept;
  // A sealed batch outside pipeline mode: several statements in one text, or a COPY.
  void send_alone(terminated_text sql, bool several);

  [[nodiscard]] bool has_batch() const noexcept { return stage_ != stage::idle; }
  [[nodiscard]] bool is_sealed() const noexcept { return stage_ > stage::open; }
  // Whether the server may be working on something of this connection's.
  [[nodiscard]] bool is_running() const noexcept {
    return stage_ != stage::open && PQtransactionStatus(handle()) == PQTRANS_ACTIVE;
  }
  [[nodiscard]] std::size_t steps_queued() const noexcept { return steps_; }

  // Moves a sealed batch on. With `read`, it first reads the socket.
  [[nodiscard]] progress advance(bool read);
  // From now on its rows are dropped, and a COPY FROM is failed.
  void discard_rest() noexcept { discarding_ = true; }
  // Whether a stream's next row has been read from the socket.
  [[nodiscard]] bool has_next_row() {
    return rows_streamed_ > 0 && is_sealed() && advance(false) == progress::row;
  }
  [[nodiscard]] copool::row take_row();
  // By the latest batch. The result that follows chunks of rows doesn't count them.
  [[nodiscard]] std::uint64_t rows_streamed() const noexcept { return rows_streamed_; }
  // After progress::done. Ends the batch; the reply is valid until the next one.
  [[nodiscard]] reply& finish() noexcept;

  // During progress::copying_in. Both queue; advance() sends.
  void put_copy_data(std::string_view data) noexcept;
  void end_copy() noexcept;
  // After progress::copying_out: the rows that have arrived.
  [[nodiscard]] std::string take_copy_rows() noexcept { return std::exchange(copy_rows_, {}); }

  // Between batches. Reads what the server has sent unasked.
  void read_idle() noexcept;
  // Before sending. Reads it only if there is any, and seals a batch whose replies are in the way.
  void look_for_farewell() noexcept;
  [[nodiscard]] std::optional<notification> take_notification();
  void drop_notifications() noexcept;
  // Lets a user drive libpq, and takes it back, which fails if they left it busy.
  void lend() noexcept;
  [[nodiscard]] bool reclaim() noexcept;

  [[nodiscard]] bool is_lost() const noexcept { return loss_.has_value(); }
  // Why: the server's last words, or libpq's.
  [[nodiscard]] const diagnostics& loss() const { return loss_.value(); }
  void give_up(std::string why);

  // Whether SQL has made a prepared statement or reset a setting since the last call.
  [[nodiscard]] bool take_saw_prepare() noexcept { return std::exchange(saw_prepare_, false); }
  [[nodiscard]] bool take_saw_reset() noexcept { return std::exchange(saw_reset_, false); }

 private:
  enum class stage : unsigned char { idle, open, sealed, alone };

  // One result that the server owes.
  struct expectation {
    prepared_statement* cached;
    bool is_parse;  // Or the description that follows one.
    delivery rows;
    bool describes = false;
  };

  void adopt() noexcept;
  void start(stage first) noexcept;
  void check(int sent) noexcept;
  void queue_parse(prepared_statement& fresh);
  void note_loss() noexcept;
  [[nodiscard]] bool read_socket() noexcept;
  [[nodiscard]] progress parse();
  [[nodiscard]] std::optional<progress> accept(result_handle arrived);
  [[nodiscard]] std::optional<progress> accept_copy(bool inward);
  void collect_copy_rows();
  void accept_success(result_handle arrived);
  void accept_failure(const PGresult& report);
  void note_tag(std::string_view tag) noexcept;
  void expect_next() noexcept;

  connection_handle handle_;
  descriptor socket_;
  statement_cache cache_;
  wire_arguments wire_;
  notice_handler on_notice_;

  stage stage_ = stage::idle;
  std::chrono::steady_clock::time_point answered_at_;
  std::vector<expectation> expected_;
  std::size_t answered_ = 0;  // Index into expected_.
  std::size_t steps_ = 0;
  reply reply_;
  result rows_;  // Of a stream: one, or with libpq 17 a chunk.
  std::size_t rows_taken_ = 0;
  std::uint64_t rows_streamed_ = 0;
  std::string copy_rows_;
  std::optional<progress> copying_;
  bool copy_ended_ = false;
  bool sent_while_parsing_ = false;
  bool reply_complete_ = false;
  bool discarding_ = false;
  bool maybe_single_row_ = false;

  bool saw_prepare_ = false;
  bool saw_reset_ = false;
  bool server_dropped_cache_ = false;
  std::optional<diagnostics> last_words_;
  std::optional<diagnostics> loss_;
};

}  // namespace copool::detail
