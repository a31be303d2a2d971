"""The pool by itself: taking and returning connections, with no statement."""

from contenders import hikari, native
from model import Workload, amount, at_least, at_most, ratio, speed
from workloads.requests import CONNECTIONS


def on_1_and_2_threads(cases):
    """Takes functions of the number of threads, by label."""
    return {f"{label}, {threads}t": case(threads)
            for threads in (1, 2) for label, case in cases.items()}


def free(start, *case):
    """A case with no more threads than connections, so that nobody waits."""
    return lambda threads: start(*case, threads=threads, connections=CONNECTIONS)


def acquire():
    return Workload(
        "acquire and release through co_await, on 1 and 2 threads (t)",
        ["ns/op per thread", "ops/s"],
        on_1_and_2_threads({
            "copool": free(native, "copool", "acquire"),
            "copool by name": free(native, "copool", "acquire_by_name"),
            "copool with label and session": free(native, "copool", "acquire_with_options"),
            "mutex pool": free(native, "mutex_pool", "acquire"),
            "HikariCP": free(hikari, "acquire"),
        }),
        [speed("copool, 1t", "HikariCP, 1t", at_least(3)),
         speed("copool, 2t", "HikariCP, 2t", at_least(3)),
         ratio("ns/op per thread", "copool, 2t", "copool, 1t", at_most(1.2)),
         speed("copool by name, 1t", "HikariCP, 1t"),
         speed("copool with label and session, 1t", "HikariCP, 1t"),
         speed("copool, 1t", "mutex pool, 1t"),
         speed("copool, 2t", "mutex pool, 2t")])


def try_acquire():
    return Workload(
        "try_acquire and release, on 1 and 2 threads (t)",
        ["ns/op per thread", "ops/s"],
        on_1_and_2_threads({
            "copool": free(native, "copool", "try_acquire"),
            "SOCI": free(native, "soci", "lease"),
        }),
        [speed("copool, 1t", "SOCI, 1t", at_least(2)),
         speed("copool, 2t", "SOCI, 2t", at_least(2)),
         ratio("ns/op per thread", "copool, 2t", "copool, 1t", at_most(1.2))])


def fast_path():
    metrics = ["allocations/op", "locks/op"]
    contenders = {label: native("copool_counts", case, connections=CONNECTIONS)
                  for label, case in (("co_await", "acquire"), ("try_acquire", "try_acquire"))}
    return Workload(
        "what taking a free connection calls (tests/run -L cost counts the system calls)",
        metrics, contenders,
        [amount(metric, label, at_most(0)) for label in contenders for metric in metrics])


def hand_offs(program, coroutines):
    return native(program, "hold_across_yield", threads=2, coroutines=coroutines,
                  connections=CONNECTIONS)


def saturated():
    return Workload(
        "1,000 coroutines on 2 threads share 4 connections, each held across one yield",
        ["ops/s", "CPU us/op"],
        {"copool": hand_offs("copool", 1000),
         "mutex pool": hand_offs("mutex_pool", 1000),
         "HikariCP, 64t": hikari("hold_across_yield", threads=64, connections=CONNECTIONS)},
        [speed("copool", "mutex pool", at_least(3)),
         speed("copool", "HikariCP, 64t", at_least(3))])


def crowd():
    return Workload(
        "the saturated pool with 100,000 coroutines",
        ["ops/s", "CPU us/op"],
        {"100,000 coroutines": hand_offs("copool", 100_000),
         "1,000 coroutines": hand_offs("copool", 1000)},
        [speed("100,000 coroutines", "1,000 coroutines", at_least(0.9))])


def waiter_size():
    return Workload(
        "heap for each of 100,000 coroutines that wait on 4 connections",
        ["bytes in acquire", "bytes with the caller"],
        {"copool": native("copool_footprint", "waiters", coroutines=100_000,
                          connections=CONNECTIONS)},
        [amount("bytes in acquire", "copool", at_most(512))])


def idle():
    return Workload(
        "an idle pool with 4 open connections and nothing due",
        ["wake-ups"],
        {"copool": native("copool_footprint", "idle", connections=CONNECTIONS)},
        [amount("wake-ups", "copool", at_most(0))])


ALL = [acquire, try_acquire, fast_path, saturated, crowd, waiter_size, idle]
