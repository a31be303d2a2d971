#include "postgres/blocking.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace copool::detail {

bool await_reply(connection& link, patience limit) {
  for (progress state = link.advance(true); state != progress::done; state = link.advance(true)) {
    const short events = state == progress::needs_either ? POLLIN | POLLOUT : POLLIN;
    if (!wait_for(link.socket(), events, limit)) return false;
  }
  return true;
}

bool drain(conversation& talk, patience limit) {
  while (talk.link().is_sealed()) {
    if (!await_reply(talk.link(), limit)) return false;
    talk.conclude();
  }
  return true;
}

void ping(conversation& talk, patience limit) {
  connection& link = talk.link();
  bool answered = drain(talk, limit);
  if (answered && !link.is_lost()) {
    link.queue({.sql = "", .cached = false});
    link.seal();
    answered = drain(talk, limit);
  }
  if (!answered) link.give_up("no answer to a ping");
}

void await_hang_up(const descriptor& socket, patience limit) {
  ::shutdown(socket.get(), SHUT_WR);  // In case the goodbye couldn't be sent.
  // A server that is still sending notices nothing until it can go on.
  std::array<char, 16384> unwanted{};
  while (wait_for(socket.get(), POLLIN, limit)) {
    const ssize_t count = ::recv(socket.get(), unwanted.data(), unwanted.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return;
  }
}

}  // namespace copool::detail
