#include "cli/verdict.hpp"

namespace copool::cli {
namespace {

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Each cause also brings on the symptoms of those after it, so the first that fits is the root.
verdict root_cause(const symptoms& found) {
  if (!found.abandoned.empty()) {
    return {"abandoned",
            "connections were abandoned",
            5,
            found.abandoned,
            {"Find the code that leaves them: the pool card lists each holder with its label.",
             "To free one now, run SELECT pg_terminate_backend(PID). Its transaction rolls back."}};
  }
  if (!found.held.empty() || (!found.shortage.empty() && !found.slower.empty())) {
    return {"held",
            "something holds connections",
            4,
            joined(joined(found.held, found.slower), found.shortage),
            {"Fix the slow statement, the lock's holder or the code that keeps its lease. A larger "
             "pool would fill up too.",
             "To stop a statement now, run SELECT pg_cancel_backend(PID)."}};
  }
  if (!found.unseen.empty()) {
    return {"inconclusive",
            "too much is out of sight to tell",
            6,
            joined(found.unseen, found.shortage),
            {"Supply what the steps lack, and run the doctor again."}};
  }
  if (!found.shortage.empty()) {
    return {"demand",
            "demand grew",
            3,
            found.shortage,
            {"Work out the need with `copool size`, and raise size within the room of step 6.",
             "With no room, use shared statements, read replicas or PgBouncer."}};
  }
  if (!found.unconnected.empty()) {
    return {"inconclusive",
            "the pool can't connect",
            6,
            {},
            {"Find the cause in the pool's connect_failed event, or at the monitor's /health."}};
  }
  verdict healthy{"healthy", "no shortage of connections was found", 0, found.slower, {}};
  if (!found.slower.empty()) healthy.actions = {"Look into what slowed before it fills the pool."};
  return healthy;
}

}  // namespace

verdict judge(const symptoms& found) {
  verdict reached = root_cause(found);
  reached.reasons = joined(reached.reasons, found.unconnected);
  reached.actions = joined(reached.actions, found.advice);
  return reached;
}

}  // namespace copool::cli
