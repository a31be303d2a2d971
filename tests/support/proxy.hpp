#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace support {

// A TCP proxy between two loopback ports that delays, splits, swallows and cuts traffic. Any thread
// may steer it.
class proxy {
 public:
  enum class side : unsigned char { client, server };
  enum class admission : unsigned char { forward, refuse, swallow };

  explicit proxy(std::uint16_t server_port);
  proxy(const proxy&) = delete;
  proxy& operator=(const proxy&) = delete;
  ~proxy();

  [[nodiscard]] std::uint16_t port() const;
  // The same conninfo, through this proxy.
  [[nodiscard]] std::string reroute(const std::string& conninfo) const;

  // What becomes of connections from now on, cancel requests included.
  void admit(admission how);
  // Holds back what the server sends.
  void delay_replies(std::chrono::milliseconds time);
  // The same, until it is called with false.
  void hold_replies(bool holds);
  // Passes on this many bytes at a time. 0: as they come.
  void split(std::size_t bytes);
  // The oldest open connections go silent both ways, and never close.
  void swallow_open(std::size_t most = SIZE_MAX);
  void cut_open();
  // Cuts the connection on which that side sends the byte after this many more.
  void cut_after(side sender, std::size_t bytes);
  // The same for PostgreSQL's messages, on connections without TLS.
  void cut_after_messages(side sender, std::size_t messages);
  // Calls off both kinds of cut. Returns whether one was still to come.
  bool spare();

  [[nodiscard]] std::size_t connections_seen() const;
  [[nodiscard]] std::size_t connections_open() const;
  [[nodiscard]] std::size_t bytes_from(side sender) const;
  // How often a server has answered after its client had spoken.
  [[nodiscard]] std::size_t round_trips() const;

 private:
  class engine;
  std::unique_ptr<engine> engine_;
};

}  // namespace support
