#include "config/passwords.hpp"

#include "common/conninfo_values.hpp"

#include <utility>

namespace copool::detail {
namespace {

bool has_password(const std::string& conninfo) { return !values_in(conninfo)["password"].empty(); }

std::string with_password(const std::string& conninfo, const std::string& password) {
  conninfo_values values = values_in(conninfo);
  values["password"] = password;
  std::string text;
  for (const auto& [keyword, value] : values) {
    text += keyword + "='";
    for (const char each : value) {
      if (each == '\'' || each == '\\') text += '\\';
      text += each;
    }
    text += "' ";
  }
  return text;
}

bool conninfo_is_more_specific(const file_section& keys) {
  bool is_later = false;
  for (const file_section& layer : keys.layers()) {
    if (layer.find("conninfo")) is_later = true;
    if (layer.find("password")) is_later = false;
  }
  return is_later;
}

}  // namespace

void keep_own_passwords(base_config& base, const file_section& keys) {
  if (!base.password) return;
  std::vector<std::string*> lacking;
  if (!conninfo_is_more_specific(keys) || !has_password(base.conninfo)) {
    lacking.push_back(&base.conninfo);
  }
  for (replica_config& replica : base.replicas) {
    if (!has_password(replica.conninfo)) lacking.push_back(&replica.conninfo);
  }
  if (lacking.size() == 1 + base.replicas.size()) return;
  // The callback would hold for the base and all its replicas alike.
  const std::string password = std::exchange(base.password, nullptr)();
  for (std::string* conninfo : lacking) *conninfo = with_password(*conninfo, password);
}

}  // namespace copool::detail
