#pragma once

#include <asio.hpp>
#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace outbox {

inline asio::awaitable<void> pause_for(std::chrono::milliseconds time) {
  asio::steady_timer timer{co_await asio::this_coro::executor, time};
  co_await timer.async_wait(asio::use_awaitable);
}

/// Stands in for a slow payment provider. It belongs to one thread.
class payment_service {
 public:
  static constexpr std::chrono::milliseconds delay{200};

  struct payment {
    int order;
    int amount;

    bool operator==(const payment&) const = default;
  };

  /// Gives the receipt. A key that it has seen gets the same receipt again, and no second charge.
  asio::awaitable<int> charge(std::string idempotency_key, payment wanted) {
    co_await pause_for(delay);
    ++calls_;
    const auto [receipt, is_new] =
        receipts_.try_emplace(std::move(idempotency_key), static_cast<int>(ledger_.size()));
    if (is_new) ledger_.push_back(wanted);
    co_return receipt->second;
  }

  /// Every charge, by receipt.
  [[nodiscard]] const std::vector<payment>& ledger() const { return ledger_; }
  [[nodiscard]] std::size_t calls() const { return calls_; }

 private:
  std::map<std::string, int> receipts_;
  std::vector<payment> ledger_;
  std::size_t calls_ = 0;
};

}  // namespace outbox
