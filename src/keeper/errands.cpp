#include "keeper/errands.hpp"

#include "common/thread.hpp"

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace copool::detail {
namespace {

constexpr std::size_t most_threads = 1024;
constexpr std::size_t most_idle = 2;

}  // namespace

struct errands::crew {
  std::mutex guard;
  std::condition_variable job_added;
  std::condition_variable thread_ended;
  std::deque<std::function<void()>> jobs;
  std::size_t threads = 0;
  std::size_t idle = 0;
  bool stopping = false;

  void work() {
    std::unique_lock lock{guard};
    while (!jobs.empty() || (!stopping && idle < most_idle)) {
      if (jobs.empty()) {
        ++idle;
        job_added.wait(lock);
        --idle;
        continue;
      }
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      job();
      job = nullptr;  // It may own the pool.
      lock.lock();
    }
    --threads;
    thread_ended.notify_all();
  }
};

// One thread is always there, so that a job is never stranded when no other can start.
errands::errands() : crew_{std::make_shared<crew>()} {
  const std::scoped_lock lock{crew_->guard};
  add_thread();
}

void errands::add_thread() {
  start_thread("copool-errand", [team = crew_] { team->work(); }).detach();
  ++crew_->threads;
}

errands::~errands() { stop(instant{}); }

void errands::run(std::function<void()> job) noexcept {
  const std::scoped_lock lock{crew_->guard};
  crew_->jobs.push_back(std::move(job));
  crew_->job_added.notify_one();
  if (crew_->jobs.size() <= crew_->idle || crew_->threads == most_threads) return;
  try {
    add_thread();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it waits for a thread.
  }
}

void errands::stop(instant deadline) noexcept {
  std::unique_lock lock{crew_->guard};
  crew_->stopping = true;
  crew_->job_added.notify_all();
  crew_->thread_ended.wait_until(lock, deadline, [&] { return crew_->threads == 0; });
}

}  // namespace copool::detail
