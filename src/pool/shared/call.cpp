#include "pool/shared/call.hpp"

#include <asio/dispatch.hpp>
#include <asio/post.hpp>

namespace copool::detail {

void call::answer(std::optional<expected<result>> given) noexcept {
  if (!settle()) return;
  outcome_ = std::move(given);
  // A caller on a strand may have other threads to run on. Any other resumes at once, and so can
  // add its next statement to the very next batch.
  if (plain_ != nullptr) {
    net::dispatch(plain_->get_executor(), [caller = take_caller()]() mutable { caller(); });
  } else {
    net::post(take_caller());
  }
}

void call::answer_later(error why) noexcept {
  if (!settle()) return;
  outcome_ = std::move(why);
  net::post(take_caller());
}

}  // namespace copool::detail
