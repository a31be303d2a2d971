// QCoro's coroutines use the pool through copool::adapter, and always resume on Qt's thread.

#include <qcorotask.h>
#include <QCoreApplication>
#include <QThread>
#include <QTimer>
#include <chrono>
#include <copool/adapter.hpp>
#include <copool/copool.hpp>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>

namespace {

using namespace std::chrono_literals;

void say_on_qt_thread(const std::string& line) {
  if (QThread::currentThread() != QCoreApplication::instance()->thread()) {
    throw std::logic_error("a coroutine resumed on another thread than Qt's");
  }
  std::cout << "On Qt's thread: " << line << '\n';
}

/// Stands in for a Cancel button.
std::stop_token stop_soon() {
  const std::stop_source source;
  QTimer::singleShot(200ms, [source] { source.request_stop(); });
  return source.get_token();
}

void expect_cancelled(const std::error_code& outcome, const std::string& what) {
  if (outcome != copool::operation_aborted()) throw std::runtime_error(what + " wasn't cancelled");
  say_on_qt_thread(what + " was cancelled");
}

QCoro::Task<int> square(copool::pool& pool, copool::adapter adapt, int number) {
  auto conn = co_await adapt(pool.acquire("main"));
  const auto rows = co_await adapt(conn.query("SELECT $1::int * $1::int", number));
  co_return rows.value<int>();
}

QCoro::Task<> cancel_twice(copool::pool& pool, copool::adapter adapt) {
  auto conn = co_await adapt(pool.acquire("main"));
  say_on_qt_thread("acquired the only connection");

  const auto second = co_await adapt(pool.acquire<copool::nothrow>("main"), stop_soon());
  expect_cancelled(second.code(), "the wait for a second");

  const auto rows = co_await adapt(conn.query<copool::nothrow>("SELECT pg_sleep(60)"), stop_soon());
  expect_cancelled(rows.code(), "a slow query");
}

/// Ends the application when it is done.
QCoro::Task<> play(copool::pool& pool, copool::adapter adapt) {
  try {
    co_await cancel_twice(pool, adapt);

    // A task starts at once, so these two take turns with the connection.
    auto three = square(pool, adapt, 3);
    auto four = square(pool, adapt, 4);
    const int first = co_await three;
    const int second = co_await four;
    say_on_qt_thread("3 squared and 4 squared make " + std::to_string(first + second));

    co_await adapt(pool.close());
    QCoreApplication::exit(0);
  } catch (const std::exception& error) {
    std::cerr << "qcoro: " << error.what() << '\n';
    QCoreApplication::exit(1);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  QCoreApplication app{argc, argv};
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " CONNINFO\n";
    return 2;
  }
  copool::pool pool{copool::pool_config{.bases = {{.name = "main",
                                                   .conninfo = argv[1],
                                                   .size = 1,
                                                   .max_overflow = 0,
                                                   .acquire_timeout = 30s}}}};
  const copool::adapter adapt{pool, [&app](std::function<void()> job) {
                                QMetaObject::invokeMethod(&app, std::move(job),
                                                          Qt::QueuedConnection);
                              }};
  const auto playing = play(pool, adapt);
  return QCoreApplication::exec();
} catch (const std::exception& error) {
  std::cerr << "qcoro: " << error.what() << '\n';
  return 1;
}
