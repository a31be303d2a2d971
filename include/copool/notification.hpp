#pragma once

#include <string>

namespace copool {

struct notification {
  std::string channel{};
  std::string payload{};
  /// The backend that sent it.
  int process_id = 0;
  /// Not a notification but a gap: the connection was lost and is listening again, so read afresh
  /// whatever the channels report on. The other fields are empty.
  bool missed = false;
};

}  // namespace copool
