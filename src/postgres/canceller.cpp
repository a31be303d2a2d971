#include "postgres/canceller.hpp"

#include "postgres/patience.hpp"

#include <array>
#include <mutex>

namespace copool::detail {

#ifdef LIBPQ_HAS_ASYNC_CANCEL

struct canceller::request {
  explicit request(PGconn* conn) : handle{PQcancelCreate(conn), PQcancelFinish} {}

  void send() {
    const std::scoped_lock lock{guard};
    const patience limit{.deadline = std::chrono::steady_clock::now() + std::chrono::seconds{5}};
    auto state = PQcancelStart(handle.get()) == 1 ? PGRES_POLLING_WRITING : PGRES_POLLING_FAILED;
    const auto is_pending = [&] {
      return state != PGRES_POLLING_OK && state != PGRES_POLLING_FAILED;
    };
    while (is_pending() && wait_for(PQcancelSocket(handle.get()),
                                    state == PGRES_POLLING_READING ? POLLIN : POLLOUT, limit)) {
      state = PQcancelPoll(handle.get());
    }
    PQcancelReset(handle.get());
  }

  std::mutex guard;
  std::unique_ptr<PGcancelConn, void (*)(PGcancelConn*)> handle;
};

#else

struct canceller::request {
  explicit request(PGconn* conn) : handle{PQgetCancel(conn), PQfreeCancel} {}

  void send() const {
    std::array<char, 256> problem{};
    PQcancel(handle.get(), problem.data(), problem.size());
  }

  std::unique_ptr<PGcancel, void (*)(PGcancel*)> handle;
};

#endif

canceller::canceller(const connection& link) : request_{std::make_shared<request>(link.handle())} {}

void canceller::send() const noexcept {
  if (request_ && request_->handle) request_->send();
}

}  // namespace copool::detail
