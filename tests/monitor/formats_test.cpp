#include "helpers.hpp"

#include "monitor/listener.hpp"
#include "monitor/text.hpp"

#include <nlohmann/json.hpp>

#include <unistd.h>

#include <random>
#include <set>

using support::awkward_shown;
using support::awkward_text;
using support::busy_snapshot;

TEST_CASE("readable text keeps what is harmless, and escapes the rest") {
  using copool::monitoring::readable;
  CHECK(readable("Müller 東京 🙂 a\\b") == "Müller 東京 🙂 a\\b");
  CHECK(readable(awkward_text) == awkward_shown);
  CHECK(readable("\\x00") == R"(\x5cx00)");
  // A surrogate, an overlong form, a C1 control, a code beyond Unicode, a cut character.
  CHECK(readable("\xed\xa0\x80 \xc0\xaf \xc2\x9b \xf4\x90\x80\x80 \xe6\x9d") ==
        R"(\xed\xa0\x80 \xc0\xaf \xc2\x9b \xf4\x90\x80\x80 \xe6\x9d)");
}

TEST_CASE("random bytes give valid JSON and metrics, and distinct labels stay distinct") {
  const std::string alphabet = awkward_text + "x0\r\t\x7f\x80\xa0\xc2\xe2\xed\xf0\x9f";
  std::mt19937 random{3};
  std::set<std::string> labels;
  while (labels.size() < 200) {
    std::string label(random() % 6, ' ');
    for (char& each : label) each = alphabet[random() % alphabet.size()];
    labels.insert(label);
  }
  copool::monitor_snapshot figures = busy_snapshot(awkward_text);
  for (const std::string& each : labels) figures.bases[0].labels.push_back({.label = each});

  std::set<std::string> shown;
  const auto json = nlohmann::json::parse(to_json(figures));
  for (const auto& each : json["bases"][0]["labels"])
    shown.insert(each["label"].get<std::string>());
  CHECK(shown.size() == labels.size() + 1);
  CHECK(support::scratch_folder{}.run("promtool check metrics", to_prometheus(figures)).empty());
}

TEST_CASE("the JSON has the figures, with times in seconds") {
  const auto json = nlohmann::json::parse(to_json(busy_snapshot(awkward_text)));
  const auto& base = json["bases"][0];
  CHECK(base["name"] == awkward_shown);
  CHECK(base["in_use"] == 5);
  CHECK(base["wait_p95"] == 0.12);
  CHECK(base["holders"][0]["session"] == awkward_shown);
  CHECK(base["holders"][0]["idle_in_transaction"] == 40.0);
  CHECK(base["labels"][0]["wait"]["buckets"][5] == 3);
  CHECK(json["bucket_bounds"][5] == 0.0025);
  CHECK(json["alerts"][0]["name"] == "leak");
}

TEST_CASE("the metrics have cumulative buckets, and all that the rules use") {
  const std::string text = to_prometheus(busy_snapshot("a"));
  for (const char* line : {
           R"(copool_wait_seconds_bucket{base="a",label="a",le="0.001"} 0)",
           R"(copool_wait_seconds_bucket{base="a",label="a",le="0.0025"} 3)",
           R"(copool_wait_seconds_bucket{base="a",label="a",le="60"} 3)",
           R"(copool_wait_seconds_bucket{base="a",label="a",le="+Inf"} 4)",
           R"(copool_wait_seconds_sum{base="a",label="a"} 100.006)",
           R"(copool_timeouts_total{base="a",label="a"} 9)",
           R"(copool_connections_overflow{base="a"} 2)",
           R"(copool_waiting{base="a"} 4)",
           R"(copool_budget_used{budget="a"} 7)",
           R"(copool_alert_active{base="a",alert="leak",level="warning"} 1)",
       }) {
    CHECK_THAT(text, Contains('\n' + std::string{line} + '\n'));
  }
  std::istringstream used{
      support::scratch_folder{}.run("grep -o 'copool_[a-z_]*' '" COPOOL_RULES_FILE "'")};
  for (std::string name; used >> name;) CHECK_THAT(text, Contains('\n' + name + '{'));
}

TEST_CASE("the terminal card has every column, and no escape but its own") {
  copool::monitor_snapshot figures = busy_snapshot("erp");
  figures.bases.emplace_back().name = "quiet";
  figures.bases[1].stats = {.in_use = 1, .idle = 2, .open = 3, .limit = 5};
  const std::string card = to_card(figures);
  for (const char* part :
       {"erp           [██████████]  5 / 5 / 5        8     3         4        120 ms  6\n",
        "  idle 5 min  full          +2 overflow now        17 total\n",
        "quiet         [██▒▒▒▒····]  1 / 3 / 5", "warning leak on erp",
        "idle in a transaction for 40 s", "this process only", "7 of 30"}) {
    CHECK_THAT(card, Contains(part));
  }
  CHECK_THAT(to_card(figures, copool::card_style::colour), Contains("\033[1;31mfull\033[0m"));
  CHECK_THAT(to_card(busy_snapshot(awkward_text)), Contains(awkward_shown) && !Contains("\033"));
}

TEST_CASE("the routes work under any prefix, and only read") {
  const copool::monitoring::routes served{
      .figures = [] { return busy_snapshot("a"); },
      .health = [] { return copool::health_report{{{.name = "a", .problem = "down"}}}; }};
  const std::string prefix = GENERATE("", "/admin/metrics");
  const auto get = [&](const char* path) {
    return served.respond("GET", prefix + path, prefix + '/');
  };
  CHECK(get("").content_type == "text/html; charset=utf-8");
  CHECK(get("/?a=b").content_type == "text/html; charset=utf-8");
  CHECK(get("/figures.json").body == to_json(served.figures()));
  CHECK(get("/metrics?a=/b").body == to_prometheus(served.figures()));
  CHECK(get("/health").status == 503);
  CHECK(get("/other").status == 404);
  CHECK(get("metrics").status == 404);
  CHECK(served.respond("GET", "/", "/admin").status == 404);
  CHECK(served.respond("POST", prefix + "/metrics", prefix).status == 405);
}

TEST_CASE("in a browser, the card is live and users' text stays text") {
  std::atomic<std::size_t> fetches = 0;
  const copool::monitoring::routes served{.figures =
                                              [&] {
                                                copool::monitor_snapshot figures =
                                                    busy_snapshot(awkward_text);
                                                if (++fetches > 1)
                                                  figures.bases[0].stats.overflow_now = 3;
                                                return figures;
                                              },
                                          .health = {}};
  const copool::monitoring::listener listening{{}, served};

  const std::string page = support::scratch_folder{}.run(
      std::string{"chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync"
                  " --disable-background-networking --disable-component-update"
                  " --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
                  " --user-data-dir=profile --virtual-time-budget=2500 --dump-dom"} +
      (::geteuid() == 0 ? " --no-sandbox" : "") +
      " http://127.0.0.1:" + std::to_string(listening.port()));
  const std::string shown = page.substr(0, page.find("<style"));
  const std::string as_text = R"(&lt;b id=x&gt;'"\; --é\x0a\x1b[2J\x00\xff&lt;/script&gt;)";
  CHECK_THAT(shown, !Contains("<b id"));
  for (const std::string& part : std::vector<std::string>{
           as_text + "</button>", "data-heading=\"Session\">" + as_text, "idle time-out 5 min",
           "class=\"bar full\"", "5 / 5 / 5", "+3 overflow now", "17 total", "120 ms", "Return it.",
           "this process only", ">Live<"}) {
    CHECK_THAT(shown, Contains(part));
  }
}
