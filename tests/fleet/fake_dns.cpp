#include "fleet/fake_dns.hpp"

#include <dlfcn.h>
#include <netdb.h>

#include <atomic>
#include <string_view>

namespace {
std::atomic<const char*> test_host_address{nullptr};
}

void fleet::point_test_host_at(const char* address) { test_host_address = address; }

// NOLINTNEXTLINE(*-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  static auto* const real =
      reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (host == nullptr || std::string_view{host} != "db.test")
    return real(host, service, hints, found);
  const char* address = test_host_address;
  return address != nullptr ? real(address, service, hints, found) : EAI_NONAME;
}
