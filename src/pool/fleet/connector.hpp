#pragma once

#include "core/live.hpp"
#include "postgres/opening.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace copool::detail {

class base;
class session;
class slot;

// Makes a base's connections, and follows its primary from one server to another. It belongs to
// the keeper's thread.
class connector {
 public:
  explicit connector(base& owner) noexcept : base_{owner} {}

  // Returns the part that blocks, which doesn't throw.
  [[nodiscard]] std::function<connect_outcome()> prepare(
      dial_purpose purpose = dial_purpose::serve);
  void note_success(session& opened, const server_facts& server);
  // Takes note of a server that has just answered. If it has taken the primary's place, ends the
  // connections but `kept`, and says so.
  bool follow(const server_facts& server, const slot* kept);
  void note_failure() noexcept { failures.add(1); }
  // The server has made a connection read-only.
  void note_demotion(const session& witness);
  [[nodiscard]] bool follows_primary() const noexcept;
  void forget_server() noexcept { known_.reset(); }

  live<std::uint64_t> successes;
  live<std::uint64_t> failures;

 private:
  struct memory {
    host_entry favourite;
    std::optional<server_facts> primary;  // The last that took writes.
    bool is_demoted = false;
  };

  [[nodiscard]] bool wants_primary() const noexcept;
  void announce(std::string message) const noexcept;

  base& base_;
  std::atomic<std::size_t> password_calls_{0};  // That haven't returned.
  std::unique_ptr<memory> known_;
};

}  // namespace copool::detail
