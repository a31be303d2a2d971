"""How long a caller waits, and what the others do to it."""

from model import Workload, amount, at_most, ratio, under
from workloads.requests import CONNECTIONS, UPDATE, line_up

PERCENTILES = ["p99 ms", "p50 ms", "p99.9 ms"]


def sleeping_select(seconds):
    return f"SELECT name, credit FROM customer, pg_sleep({seconds}) WHERE id = $1"


def alone():
    shared = {"shared query": [1], "shared read": [1]}
    return Workload(
        "one caller's point selects, one after another",
        ["ns/op per thread", "CPU us/op"],
        line_up("select", shared | {"bare libpq": [1]}, coroutines=1),
        [ratio("ns/op per thread", f"{client}, 1t", "bare libpq, 1t", at_most(1.1))
         for client in shared])


def some_slow():
    return Workload(
        "the other statements, when 1% sleep 100 ms; 8 connections, 1,000 in flight",
        [*PERCENTILES, "ops/s"],
        line_up("some_slow", {"shared query": [2], "lease": [2]}, connections=8, warm_up=0.5,
                slow_sql=sleeping_select(0.1), slow_one_in=100),
        [ratio("p99 ms", "shared query, 2t", "lease, 2t", at_most(1))])


def stall():
    seconds = 0.5
    shared = {"shared query": [1]}
    contenders = (line_up("beside_slow", shared, "slow", stalled_sql=sleeping_select(seconds))
                  | line_up("beside_blocked", shared, "blocked", stalled_sql=UPDATE, hold=seconds))
    return Workload(
        f"the other statements, beside one that sleeps or waits for a lock for {seconds} s",
        ["longest ms", *PERCENTILES, "ops/s"], contenders,
        [amount("longest ms", label, at_most(250)) for label in contenders])


def open_loop():
    contenders = {}
    for load in (0.5, 0.8):
        contenders |= line_up("open_loop", {"shared query": [1], "lease": [1]}, f"{load:.0%}",
                              load=load)
    return Workload(
        "point selects that arrive at random at a share of the peak, timed from when each was due",
        [*PERCENTILES, "ops/s", "peak ops/s"], contenders, [])


def hover():
    return Workload(
        "connections opened from a cold start by a load that hovers around size, with overflow",
        ["opened/1,000", "opened", "opened once steady", "ops/s"],
        line_up("hover", {"lease": [1]}, coroutines=2 * CONNECTIONS, warm_up=2),
        [amount("opened/1,000", "lease, 1t", under(1)),
         amount("opened once steady", "lease, 1t", at_most(0))])


ALL = [alone, some_slow, stall, open_loop, hover]
