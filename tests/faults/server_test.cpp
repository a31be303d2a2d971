// copool::testing::server itself.

#include "faults/child.hpp"
#include "support/fixture.hpp"

#include <copool/testing.hpp>

#include <csignal>
#include <fstream>

namespace {

bool process_is_alive(std::int64_t process) {
  std::string status;
  std::getline(std::ifstream{"/proc/" + std::to_string(process) + "/stat"}, status);
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

// What a server has on this machine.
struct server_traces {
  explicit server_traces(const std::string& conninfo) {
    support::observer admin{conninfo};
    folder = std::filesystem::path{admin.value<std::string>("SHOW data_directory")}.parent_path();
    std::ifstream{folder / "data/postmaster.pid"} >> processes.emplace_back();
    for (const auto& [pid] : admin.run("SELECT pid FROM pg_stat_activity").as<int>())
      processes.push_back(pid);
  }

  [[nodiscard]] bool remain() const {
    return exists(folder) || std::ranges::any_of(processes, process_is_alive);
  }

  std::filesystem::path folder;
  std::vector<int> processes;
};

}  // namespace

TEST_CASE("a throwaway server takes settings and a password and goes with its object") {
  const std::string awkward = "it's a \\ and a\nline";
  std::optional<copool::testing::server> own;
  own.emplace(copool::testing::server_options{.settings = {{"app.text", awkward}}, .tls = true});
  support::observer admin{own->conninfo() + " host=localhost hostaddr=127.0.0.1"};
  CHECK(admin.value<std::string>("SHOW app.text") == awkward);
  CHECK_THROWS_WITH(support::observer{own->conninfo() + " password=wrong"}, Contains("password"));
  CHECK_THAT(own->log(), Contains("password authentication failed"));
  const server_traces traces{own->conninfo()};
  CHECK(faults::status_of_child([&] { return own.reset(), true; }) == 0);
  CHECK(admin.value("SELECT 1") == 1);
  own->freeze();
  own.reset();
  CHECK_FALSE(traces.remain());
}

TEST_CASE("a throwaway server goes when its process is killed") {
  support::database db;
  CHECK(faults::status_of_child([&] {
          copool::testing::server own;
          const server_traces traces{own.conninfo()};
          db->run("CREATE TABLE trace AS SELECT '" + traces.folder.string() + "' AS folder, " +
                  std::to_string(traces.processes.front()) + " AS postmaster");
          own.freeze();
          return std::raise(SIGKILL) == 0;
        }) == SIGKILL);
  const auto folder = db->value<std::string>("SELECT folder FROM trace");
  support::block_until([&] { return !std::filesystem::exists(folder); });
  CHECK_FALSE(process_is_alive(db->value("SELECT postmaster FROM trace")));
}

TEST_CASE("a throwaway server that cannot start says why") {
  using copool::testing::server;
  CHECK_THROWS_WITH(server({.settings = {{"work_mem", "plenty"}}}), Contains("work_mem"));
  CHECK_THROWS_WITH(server({.settings = {{"a = 1\nb", ""}}}), Contains("name of a setting"));
}

TEST_CASE("a throwaway standby follows its primary until it is promoted") {
  copool::testing::server primary;
  auto standby = copool::testing::server::standby_of(primary);
  support::observer{primary.conninfo()}.run("CREATE TABLE item ()");
  support::observer reader{standby.conninfo()};
  support::block_until(
      [&] { return reader.value<bool>("SELECT to_regclass('item') IS NOT NULL"); });
  CHECK_THROWS_WITH(reader.run("INSERT INTO item DEFAULT VALUES"), Contains("read-only"));
  CHECK_THROWS_WITH(primary.promote(), Contains("not in standby mode"));
  primary.crash();
  standby.promote();
  CHECK(reader.run("INSERT INTO item DEFAULT VALUES").affected_rows() == 1);
}
