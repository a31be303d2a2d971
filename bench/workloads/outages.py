"""How promptly the pool reacts to its server's troubles, and what connecting costs a request."""

from contenders import native
from model import Workload, amount, under
from workloads.requests import CONNECTIONS

SPREAD = ["longest ms", "p50 ms"]


def overrun():
    contenders = {f"server {state}": native("copool_outage", state, coroutines=100,
                                            connections=CONNECTIONS)
                  for state in ("frozen", "gone")}
    return Workload(
        "how long after its time-out an acquire fails; 100 callers, time-outs of 20 to 119 ms",
        SPREAD, contenders,
        [amount("longest ms", label, under(20)) for label in contenders])


def comeback():
    return Workload(
        "from the server accepting connections again to the first result, over 5 outages of 1 s",
        SPREAD,
        {"copool": native("copool_outage", "comeback", outages=5, connections=CONNECTIONS)},
        [amount("longest ms", "copool", under(500))])


def failover():
    contenders = {f"old primary {state}": native("copool_outage", f"failover {state}",
                                                 coroutines=20, connections=CONNECTIONS)
                  for state in ("crashed", "read-only", "silent")}
    return Workload(
        "from the order to promote a standby to each of 20 callers' first write on it",
        SPREAD, contenders,
        [amount("longest ms", label, under(2000)) for label in contenders])


def handshakes():
    return Workload(
        "the longest handler on a request thread while 50 TLS and SCRAM connections open",
        ["longest CPU ms", "thread's CPU ms", "process's CPU ms"],
        {"copool": native("copool_outage", "handshakes", connections=50)},
        [amount("longest CPU ms", "copool", under(1))])


ALL = [overrun, comeback, failover, handshakes]
