// A loopback proxy that lengthens each round trip, without limiting how much is in flight.
// It prints the port that it listens on, and ends with its standard input.

#include <poll.h>
#include <sys/prctl.h>

#include <array>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/write.hpp>
#include <copool/detail/asio.hpp>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <limits>
#include <thread>

#include "harness/measure.hpp"

namespace {

using asio::ip::tcp;
using bench::clock;

struct packet {
  clock::time_point due;
  std::string data;
};

/// Whether `from` has something to read before `deadline`.
bool readable_before(tcp::socket& from, clock::time_point deadline) {
  const auto left = std::max(deadline - clock::now(), clock::duration{});
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec timeout{seconds.count(), std::chrono::nanoseconds{left - seconds}.count()};
  pollfd watched{from.native_handle(), POLLIN, 0};
  return ppoll(&watched, 1, &timeout, nullptr) > 0;
}

void forward(tcp::socket& from, tcp::socket& to, clock::duration delay) {
  std::array<char, 65'536> buffer{};
  std::deque<packet> held;
  copool::net_error_code ended;
  while (!ended) {
    if (!held.empty() && held.front().due <= clock::now()) {
      asio::write(to, asio::buffer(held.front().data), ended);
      held.pop_front();
    } else if (held.empty() || readable_before(from, held.front().due)) {
      const auto size = from.read_some(asio::buffer(buffer), ended);
      held.push_back({clock::now() + delay, {buffer.data(), size}});
    }
  }
  // A client's last message says goodbye, without which the server logs an error.
  for (const auto& last : held) asio::write(to, asio::buffer(last.data), ended);
  ::shutdown(to.native_handle(), SHUT_RDWR);
}

// Requests take the whole delay and replies none: one late wake-up a round trip, not two.
void serve(tcp::socket client, const tcp::endpoint& target, clock::duration delay) {
  tcp::socket server{client.get_executor()};
  server.connect(target);
  client.set_option(tcp::no_delay{true});
  server.set_option(tcp::no_delay{true});
  const std::jthread replies{[&] { forward(server, client, {}); }};
  forward(client, server, delay);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " SERVER_PORT MICROSECONDS\n";
    return 2;
  }
  const auto loopback = asio::ip::address_v4::loopback();
  const tcp::endpoint target{loopback, static_cast<std::uint16_t>(std::stoul(argv[1]))};
  const std::chrono::microseconds delay{std::stol(argv[2])};
  prctl(PR_SET_TIMERSLACK, 1UL);  // By default, each wait may last 50 us too long.

  asio::io_context io;
  tcp::acceptor acceptor{io, {loopback, 0}};
  std::cout << acceptor.local_endpoint().port() << '\n' << std::flush;
  std::thread{[&] {
    for (;;) std::thread{serve, acceptor.accept(), target, delay}.detach();
  }}.detach();
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  std::_Exit(0);  // The other threads still use what is on this stack.
}
