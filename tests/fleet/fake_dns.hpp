#pragma once

namespace fleet {

// From now on this process resolves the host "db.test" to that loopback address, or to none.
void point_test_host_at(const char* address);

}  // namespace fleet
