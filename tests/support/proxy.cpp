#include "support/proxy.hpp"

#include "support/coroutines.hpp"

#include <copool/detail/asio.hpp>

#include <asio.hpp>

#include <algorithm>
#include <array>
#include <future>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace support {

using tcp = asio::ip::tcp;

namespace {

// Follows the messages in one direction of a connection.
class framing {
 public:
  // A client's first message has no type byte.
  explicit framing(bool from_client) : header_seen_{from_client ? 1U : 0U} {}

  // Returns how much of `sent` comes before the first message past the allowance, if there is one.
  std::size_t pass(std::span<const char> sent, std::optional<std::size_t>& allowance) {
    for (std::size_t at = 0; at < sent.size();) {
      if (body_left_ > 0) {
        const std::size_t skipped = std::min(body_left_, sent.size() - at);
        body_left_ -= skipped;
        at += skipped;
        continue;
      }
      if (!std::exchange(in_header_, true) && allowance && (*allowance)-- == 0) {
        allowance.reset();
        return at;
      }
      length_ = (length_ << 8U) | static_cast<unsigned char>(sent[at++]);
      if (++header_seen_ < 5) continue;
      body_left_ = length_ - 4;
      header_seen_ = 0;
      in_header_ = false;
    }
    return sent.size();
  }

 private:
  unsigned header_seen_;
  bool in_header_ = false;
  std::uint32_t length_ = 0;
  std::size_t body_left_ = 0;
};

}  // namespace

class proxy::engine {
 public:
  struct link {
    tcp::socket client;
    tcp::socket server;
    bool swallowed = false;
    bool client_spoke = false;

    void cut() {
      client.close();
      server.close();
    }
  };

  explicit engine(std::uint16_t server_port)
      : server_{asio::ip::address_v4::loopback(), server_port} {
    asio::co_spawn(loop_, accept(), asio::detached);
    thread_ = std::thread{[this] { loop_.run(); }};
  }
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() {
    loop_.stop();
    thread_.join();
    links.clear();
  }

  // Everything public below belongs to the proxy's thread, and is reached through this.
  template <class Function>
  auto call(Function function) {
    return asio::post(loop_, std::packaged_task<decltype(function())()>{function}).get();
  }

 private:
  asio::io_context loop_{1};

 public:
  tcp::acceptor acceptor{loop_, {asio::ip::address_v4::loopback(), 0}};
  std::vector<std::shared_ptr<link>> links;
  admission admitting = admission::forward;
  std::chrono::milliseconds delay{0};
  bool holding = false;
  std::size_t piece = 0;
  std::array<std::size_t, 2> bytes{};
  std::array<std::optional<std::size_t>, 2> allowance{};
  std::array<std::optional<std::size_t>, 2> message_allowance{};
  std::size_t connections = 0;
  std::size_t round_trips = 0;

 private:
  asio::awaitable<void> accept() {
    for (;;) {
      tcp::socket client = co_await acceptor.async_accept(asio::use_awaitable);
      ++connections;
      auto added = std::make_shared<link>(std::move(client), tcp::socket{loop_});
      copool::net_error_code refused;
      if (admitting == admission::forward)
        co_await added->server.async_connect(server_,
                                             asio::redirect_error(asio::use_awaitable, refused));
      if (admitting == admission::refuse || refused) continue;
      std::erase_if(links, [](const auto& each) { return !each->client.is_open(); });
      links.push_back(added);
      added->swallowed = admitting == admission::swallow;
      if (added->swallowed) continue;
      added->client.set_option(tcp::no_delay{true});
      added->server.set_option(tcp::no_delay{true});
      for (const side sender : {side::client, side::server}) {
        asio::co_spawn(loop_, relay(added, sender), [added](const std::exception_ptr&) {
          if (!added->swallowed) added->cut();
        });
      }
    }
  }

  asio::awaitable<void> keep_back() {
    co_await sleep(delay);
    while (holding) co_await sleep(std::chrono::milliseconds{1});
  }

  asio::awaitable<void> relay(std::shared_ptr<link> both, side sender) {
    const bool from_client = sender == side::client;
    tcp::socket& from = from_client ? both->client : both->server;
    tcp::socket& to = from_client ? both->server : both->client;
    std::optional<std::size_t>& left = allowance.at(static_cast<std::size_t>(sender));
    framing messages{from_client};
    std::vector<char> buffer(65536);
    for (;;) {
      std::size_t size = co_await from.async_read_some(
          asio::buffer(buffer, piece > 0 ? piece : buffer.size()), asio::use_awaitable);
      if (std::exchange(both->client_spoke, from_client) && !from_client) ++round_trips;
      if (!from_client && (holding || delay.count() > 0)) co_await keep_back();
      if (both->swallowed) continue;
      const std::size_t arrived = size;
      size = messages.pass({buffer.data(), size},
                           message_allowance.at(static_cast<std::size_t>(sender)));
      if (left && *left < size) {
        size = *std::exchange(left, std::nullopt);
      } else if (left) {
        *left -= size;
      }
      bytes.at(static_cast<std::size_t>(sender)) += size;
      co_await asio::async_write(to, asio::buffer(buffer, size), asio::use_awaitable);
      if (size < arrived) {
        both->cut();
        co_return;
      }
    }
  }

  tcp::endpoint server_;
  std::thread thread_;
};

proxy::proxy(std::uint16_t server_port) : engine_{std::make_unique<engine>(server_port)} {}

proxy::~proxy() = default;

std::uint16_t proxy::port() const {
  return engine_->call([this] { return engine_->acceptor.local_endpoint().port(); });
}

std::string proxy::reroute(const std::string& conninfo) const {
  return conninfo + " port=" + std::to_string(port());
}

void proxy::admit(admission how) {
  engine_->call([&] { engine_->admitting = how; });
}

void proxy::delay_replies(std::chrono::milliseconds time) {
  engine_->call([&] { engine_->delay = time; });
}

void proxy::hold_replies(bool holds) {
  engine_->call([&] { engine_->holding = holds; });
}

void proxy::split(std::size_t bytes) {
  engine_->call([&] { engine_->piece = bytes; });
}

void proxy::swallow_open(std::size_t most) {
  engine_->call([&] {
    for (const auto& each : engine_->links) {
      if (most > 0 && each->client.is_open() && !std::exchange(each->swallowed, true)) --most;
    }
  });
}

void proxy::cut_open() {
  engine_->call([this] {
    for (const auto& each : engine_->links) each->cut();
  });
}

void proxy::cut_after(side sender, std::size_t bytes) {
  engine_->call([&] { engine_->allowance.at(static_cast<std::size_t>(sender)) = bytes; });
}

void proxy::cut_after_messages(side sender, std::size_t messages) {
  engine_->call(
      [&] { engine_->message_allowance.at(static_cast<std::size_t>(sender)) = messages; });
}

bool proxy::spare() {
  return engine_->call([this] {
    const decltype(engine::allowance) none{};
    const bool by_bytes = std::exchange(engine_->allowance, none) != none;
    return std::exchange(engine_->message_allowance, none) != none || by_bytes;
  });
}

std::size_t proxy::connections_open() const {
  return engine_->call([this] {
    return static_cast<std::size_t>(std::ranges::count_if(
        engine_->links, [](const auto& each) { return each->client.is_open(); }));
  });
}

std::size_t proxy::connections_seen() const {
  return engine_->call([this] { return engine_->connections; });
}

std::size_t proxy::bytes_from(side sender) const {
  return engine_->call([&] { return engine_->bytes.at(static_cast<std::size_t>(sender)); });
}

std::size_t proxy::round_trips() const {
  return engine_->call([this] { return engine_->round_trips; });
}

}  // namespace support
