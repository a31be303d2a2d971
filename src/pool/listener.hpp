#pragma once

#include "pool/acquire.hpp"

#include <copool/lease.hpp>
#include <copool/subscription.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace copool::detail {

class pool_state;

// What is behind a subscription: a dedicated lease, and all it takes to get another.
class listener {
 public:
  static task<subscription> subscribe(acquire_request request, std::vector<std::string> channels);

  listener(acquire_request request, std::string listen_sql);

  task<notification> next();
  void stop() noexcept;

 private:
  task<void> connect();
  task<notification> receive();

  std::shared_ptr<pool_state> pool_;
  acquire_request request_;
  std::string listen_sql_;
  lease lease_;             // Empty until it is listening.
  instant next_heartbeat_;  // Kept between calls, which may each be cancelled sooner.
  bool has_gap_ = false;    // That the subscriber is yet to be told of.
  bool stopped_ = false;
  std::atomic<bool> awaited_{false};  // Sequentially consistent: hands the rest to the next caller.
};

}  // namespace copool::detail
