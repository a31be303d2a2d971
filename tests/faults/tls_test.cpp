#include "support/fixture.hpp"

#include <copool/testing.hpp>

#include <openssl/ssl.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <thread>

namespace {

// Ends TLS for one client and sends it whole replies in records of 16 kB, as PgBouncer can.
// PostgreSQL's own are half as long.
class tls_front {
  using tcp = asio::ip::tcp;

 public:
  explicit tls_front(const copool::testing::server& behind) {
    const std::filesystem::path certificate = behind.root_certificate();
    const std::filesystem::path key = certificate.parent_path() / "server.key";
    REQUIRE(SSL_CTX_use_certificate_file(context_.get(), certificate.c_str(), SSL_FILETYPE_PEM));
    REQUIRE(SSL_CTX_use_PrivateKey_file(context_.get(), key.c_str(), SSL_FILETYPE_PEM));
    server_.connect({asio::ip::address_v4::loopback(), behind.port()});
    thread_ = std::jthread{[this] { serve(); }};
  }
  tls_front(const tls_front&) = delete;
  tls_front& operator=(const tls_front&) = delete;
  ~tls_front() {
    ::shutdown(acceptor_.native_handle(), SHUT_RDWR);
    ::shutdown(server_.native_handle(), SHUT_RDWR);
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  void serve() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);  // OpenSSL raises SIGPIPE.
    copool::net_error_code ended;
    tcp::socket client = acceptor_.accept(ended);
    std::vector<char> buffer(1 << 20);
    asio::read(client, asio::buffer(buffer, 8), ended);
    asio::write(client, asio::buffer("S", 1), ended);
    if (!ended) client.set_option(tcp::no_delay{true});
    const std::unique_ptr<SSL, void (*)(SSL*)> tls{SSL_new(context_.get()), SSL_free};
    SSL_set_fd(tls.get(), client.native_handle());
    if (SSL_accept(tls.get()) != 1) return;

    std::array<pollfd, 2> ends{
        {{server_.native_handle(), POLLIN, 0}, {client.native_handle(), POLLIN, 0}}};
    while (!ended && ::poll(ends.data(), ends.size(), -1) > 0) {
      if (ends[1].revents != 0) {
        std::size_t size = 0;
        if (SSL_read_ex(tls.get(), buffer.data(), buffer.size(), &size) != 1) return;
        asio::write(server_, asio::buffer(buffer, size), ended);
        continue;
      }
      std::size_t size = 0;
      while (!ended && ::poll(ends.data(), 1, 2) > 0)
        size += server_.read_some(asio::buffer(buffer) + size, ended);
      SSL_write(tls.get(), buffer.data(), static_cast<int>(size));
    }
  }

  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_{SSL_CTX_new(TLS_server_method()),
                                                        SSL_CTX_free};
  asio::io_context loop_;
  tcp::acceptor acceptor_{loop_, {asio::ip::address_v4::loopback(), 0}};
  std::uint16_t port_ = acceptor_.local_endpoint().port();
  tcp::socket server_{loop_};
  std::jthread thread_;
};

}  // namespace

POOL_TEST("the end of a reply is not stranded in a large TLS record") {
  const copool::testing::server own{{.tls = true}};
  const tls_front front{own};
  base.conninfo = own.conninfo() + " port=" + std::to_string(front.port());
  start();
  auto conn = co_await pool->acquire("db");
  const std::string select = "SELECT repeat('x', 1500) FROM generate_series(1, ";
  const auto read_each_length = [&]() -> task {
    for (std::size_t count = 10; count < 45; ++count) {
      const std::string sql = select + std::to_string(count) + ')';
      const copool::result whole = co_await conn.query(sql);
      CHECK(whole.size() == count);
      std::size_t copied = 0;
      auto output = co_await conn.copy_out("COPY (" + sql + ") TO STDOUT");
      while (const auto lines = co_await output.read()) copied += lines->size();
      CHECK(copied == count * 1501);
    }
  };
  // A deadline would wake the reader, and so hide that it was stranded.
  auto reading = spawn(read_each_length());
  UNTIL(reading.done());
  reading->value();
}

POOL_TEST("a TLS handshake that is cut anywhere is retried") {
  using side = support::proxy::side;
  const copool::testing::server own{{.tls = true}};
  base.conninfo = wire.emplace(own.port()).reroute(own.conninfo());
  for (const side sender : {side::client, side::server}) {
    for (std::size_t bytes = 0;; bytes += 1 + (bytes / 3)) {
      CAPTURE(bytes);
      start();
      wire->cut_after(sender, bytes);
      auto conn = co_await pool->acquire("db");
      if (wire->spare()) break;
      CHECK_VALUE(conn.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"), true);
    }
  }
}
