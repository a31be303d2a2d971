#pragma once

#include <atomic>
#include <exception>

namespace copool::detail {

// What a transaction, savepoint, stream or COPY shares with its connection. Its owner may drop it
// on any thread, while anyone is using the connection.
class scope {
 public:
  enum class fate : unsigned char {
    open,
    dropped,   // By its owner, unfinished.
    finished,  // By its owner.
    aborted,   // By a failure.
    detached,  // By the end of what it was part of.
  };

  explicit scope(bool is_transaction) noexcept : is_transaction_{is_transaction} {}

  // The fate publishes nothing else, but is sequentially consistent: an owner sets it and then
  // knocks at the connection's gate, and whoever leaves the gate reads it.
  [[nodiscard]] fate state() const noexcept { return fate_.load(); }
  [[nodiscard]] bool is_open() const noexcept { return state() == fate::open; }
  // The first fate stays. Returns whether this was it.
  bool settle(fate last) noexcept {
    fate expected = fate::open;
    return fate_.compare_exchange_strong(expected, last);
  }

  [[nodiscard]] bool is_transaction() const noexcept { return is_transaction_; }
  // One of its operations was given up before it reached the connection.
  void note_give_up() noexcept { gave_up_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool take_give_up() noexcept {
    return gave_up_.load(std::memory_order_relaxed) && gave_up_.exchange(false);
  }

  // The caller was told of a failure, so dropping it is no oversight.
  void excuse(bool excused) noexcept { excused_.store(excused, std::memory_order_relaxed); }
  [[nodiscard]] bool is_forgotten_transaction() const noexcept {
    return is_transaction_ && !excused_.load(std::memory_order_relaxed) &&
           std::uncaught_exceptions() <= exceptions_at_start_;
  }

 private:
  std::atomic<fate> fate_{fate::open};
  std::atomic<bool> excused_{false};
  std::atomic<bool> gave_up_{false};
  const bool is_transaction_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
};

}  // namespace copool::detail
