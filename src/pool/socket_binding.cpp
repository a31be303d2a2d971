#include "pool/socket_binding.hpp"

#include "pool/loops.hpp"

#include <thread>

namespace copool::detail {

const void* socket_binding::seize() noexcept {
  const void* loop = loop_.exchange(this);
  for (; loop == this; loop = loop_.exchange(this)) std::this_thread::yield();
  return loop;
}

void socket_binding::release() noexcept {
  if (descriptor_) descriptor_->release();
  descriptor_.reset();
}

net::posix::stream_descriptor& socket_binding::bind(const net::any_io_executor& executor,
                                                    int socket) {
  net::execution_context& loop = net::query(executor, net::execution::context);
  if (loop_.load() == &loop) return descriptor_.value();

  unbind();
  // It outlives this caller, and must not keep the loop running.
  net::posix::stream_descriptor registered{
      net::prefer(executor, net::execution::outstanding_work_t::untracked), socket};
  register_loop<loop_use::sockets>(loop);
  static_cast<void>(seize());
  net::posix::stream_descriptor& bound = descriptor_.emplace(std::move(registered));
  loop_.store(&loop);
  return bound;
}

void socket_binding::unbind() noexcept {
  static_cast<void>(seize());
  release();
  loop_.store(nullptr);
}

void socket_binding::forget_loop(const void* loop) noexcept {
  if (const void* seen = loop_.load(); seen != loop && seen != this) return;
  const void* bound = seize();
  if (bound == loop) release();
  loop_.store(bound == loop ? nullptr : bound);
}

void socket_binding::interrupt() noexcept {
  const void* loop = seize();
  if (descriptor_) descriptor_->cancel();
  loop_.store(loop);
}

}  // namespace copool::detail
