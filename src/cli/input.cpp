#include "cli/input.hpp"

#include <httplib.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <regex>
#include <stdexcept>
#include <system_error>

namespace copool::cli {
namespace {

constexpr std::size_t most_input_bytes = std::size_t{64} << 20;
constexpr const char* too_much_input = "it is over the limit of 64 MiB";

std::string download(const std::string& url, std::chrono::seconds timeout) {
  const std::regex form{
      R"((https?://)(?:([^:/@]*):([^/]*)@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::(\d{1,9}))?)(/[^#]*)?)"};
  std::smatch parts;
  if (url.size() > 2000 || !std::regex_match(url, parts, form)) {
    throw std::runtime_error{
        "the URL isn't of the form http[s]://[USER:PASSWORD@]HOST[:PORT]/PATH"};
  }
  if (parts[5].matched && std::stoi(parts.str(5)) > 65535)
    throw std::runtime_error{"the port is over 65535"};
  httplib::Client client{parts.str(1) + parts.str(4)};
  if (parts[2].matched) client.set_basic_auth(parts.str(2), parts.str(3));
  client.set_connection_timeout(timeout);
  client.set_read_timeout(timeout);
  client.set_write_timeout(timeout);

  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::string body;
  const httplib::Result response = client.Get(
      parts.length(6) > 1 ? parts.str(6) : "/metrics", [&](const char* bytes, std::size_t count) {
        body.append(bytes, count);
        return body.size() <= most_input_bytes && std::chrono::steady_clock::now() < deadline;
      });
  if (body.size() > most_input_bytes) throw std::runtime_error{too_much_input};
  if (!response) {
    throw std::runtime_error{std::chrono::steady_clock::now() >= deadline
                                 ? "there was no answer in time"
                                 : "the request failed (" + httplib::to_string(response.error()) +
                                       " error)"};
  }
  if (response->status != 200) {
    throw std::runtime_error{"the answer was HTTP " + std::to_string(response->status)};
  }
  return body;
}

}  // namespace

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string content;
  for (std::array<char, 65536> block{}; file;) {
    file.read(block.data(), block.size());
    content.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (content.size() > most_input_bytes) throw std::runtime_error{too_much_input};
  }
  if (file.eof()) return content;
  throw std::runtime_error{std::generic_category().message(errno)};
}

std::string read_file_or_url(const std::string& source, std::chrono::seconds timeout) {
  return source.find("://") != std::string::npos ? download(source, timeout) : read_file(source);
}

}  // namespace copool::cli
