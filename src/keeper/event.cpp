#include <copool/event.hpp>

namespace copool {
namespace {

void append_escaped(std::string& line, std::string_view text, bool quoted) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (byte < 0x20 || byte == 0x7F) {
      line.append("\\x").append(1, digits[byte / 16U]).append(1, digits[byte % 16U]);
    } else {
      if (quoted && (each == '"' || each == '\\')) line += '\\';
      line += each;
    }
  }
}

void append_field(std::string& line, std::string_view name, std::string_view value) {
  if (value.empty()) return;
  line.append(" ").append(name).append("=\"");
  append_escaped(line, value, true);
  line += '"';
}

}  // namespace

std::string_view to_string(event_kind kind) noexcept {
  switch (kind) {
    case event_kind::open_transaction:
      return "open_transaction";
    case event_kind::query_leak:
      return "query_leak";
    case event_kind::overflow:
      return "overflow";
    case event_kind::long_hold:
      return "long_hold";
    case event_kind::connect_failed:
      return "connect_failed";
    case event_kind::notice:
      return "notice";
    case event_kind::events_dropped:
      return "events_dropped";
    case event_kind::capacity:
      return "capacity";
    case event_kind::failover:
      return "failover";
    case event_kind::replica:
      return "replica";
    case event_kind::idle_in_transaction:
      return "idle_in_transaction";
    case event_kind::alert_raised:
      return "alert_raised";
    case event_kind::alert_cleared:
      return "alert_cleared";
  }
  return "unknown";
}

std::string_view to_string(severity level) noexcept {
  switch (level) {
    case severity::info:
      return "info";
    case severity::warning:
      return "warning";
    case severity::error:
      return "error";
  }
  return "unknown";
}

std::string to_string(const event& happened) {
  std::string line{to_string(happened.severity)};
  line.append(" ").append(to_string(happened.kind));
  append_field(line, "base", happened.base);
  append_field(line, "label", happened.label);
  append_field(line, "session", happened.session);
  line += ": ";
  append_escaped(line, happened.message, false);
  return line;
}

}  // namespace copool
