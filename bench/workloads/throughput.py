"""Small requests a second, on 4 connections. copool and postgres.js have 1,000 in flight."""

import server
from contenders import pgbench
from model import Best, Workload, amount, at_least, at_most, ratio, speed, under
from workloads.requests import (CONNECTIONS, CUSTOMERS, POINT_SELECT, UPDATE, WIDE_SELECT,
                                WIDE_TEXTS, line_up)

METRICS = ["ops/s", "CPU us/op"]
OUR_THREADS = (1, 2, 4)
HIKARI_THREADS = (4, 8, 64)

QUERY, READ = Best("shared query"), Best("shared read")
LEASE, NO_RESET = Best("lease"), Best("lease without reset")
HIKARI, POSTGRES_JS = Best("HikariCP"), Best("postgres.js")


def select():
    script = f"\\set id random(1, {CUSTOMERS})\n{POINT_SELECT.replace('$1', ':id')};\n"
    ours = {side.group: OUR_THREADS for side in (QUERY, READ, LEASE, NO_RESET)}
    peers = {"HikariCP": HIKARI_THREADS, "postgres.js": (1, 2), "bare libpq": [CONNECTIONS]}
    return Workload(
        "point selects on 4 connections, 1,000 in flight, by threads (t) or processes (p)",
        METRICS,
        line_up("select", ours | peers) | {"pgbench, 2t": pgbench(script, 2, CONNECTIONS)},
        [*(comparison for shared in (QUERY, READ) for comparison in (
            speed(shared, HIKARI, at_least(3.3)),
            speed(shared, POSTGRES_JS, at_least(3.3)),
            ratio("CPU us/op", shared, POSTGRES_JS, at_most(1 / 3)),
            amount("CPU us/op", shared, under(2)))),
         speed(NO_RESET, HIKARI, at_least(1)),
         speed(NO_RESET, "HikariCP, 64t", at_least(2.5)),
         speed(LEASE, NO_RESET, at_least(0.7)),
         speed(NO_RESET, Best("bare libpq")),
         speed(NO_RESET, Best("pgbench"))])


def write():
    return Workload(
        "single-row updates with synchronous_commit off",
        METRICS,
        line_up("update", {"shared query": OUR_THREADS, "HikariCP": HIKARI_THREADS}, sql=UPDATE),
        [speed(QUERY, HIKARI, at_least(2.5))],
        (server.asynchronous_commit,))


def transaction():
    def sides(threads, variant="", **options):
        return line_up("transaction", threads, variant, update_sql=UPDATE, **options)

    ours = {"lease": (2, 4), "lease without reset": (2, 4)}
    return Workload(
        "BEGIN, select, update, COMMIT with synchronous_commit off; "
        "'combined' awaits each statement, and sends COMMIT with the update",
        METRICS,
        sides(ours, "awaited", round_trips=3) | sides(ours, "combined", round_trips=2)
        | sides(ours, "pipelined", round_trips=1) | sides({"HikariCP": HIKARI_THREADS}),
        [speed(Best(f"{variant} {client}"), HIKARI, at_least(bound))
         for variant, bounds in (("awaited", (1.2, 0.85)), ("combined", (1.2, 0.85)),
                                 ("pipelined", (2.5, 1.5)))
         for client, bound in zip(("lease without reset", "lease"), bounds)],
        (server.asynchronous_commit,))


def survey(title, case, *conditions, **options):
    """One contender of each kind, to show how the standings change in other conditions."""
    clients = {"shared query": [2], "lease": [2], "HikariCP": [4], "postgres.js": [1]}
    return Workload(
        title, METRICS, line_up(case, clients, **options),
        [speed("shared query, 2t", "HikariCP, 4t"), speed("shared query, 2t", "postgres.js, 1p"),
         speed("lease, 2t", "HikariCP, 4t")],
        conditions)


def durable():
    return survey("single-row updates with fsync and synchronous_commit on", "update",
                  server.durable_commit, sql=UPDATE)


def delay():
    workload = survey("point selects with 1 ms added to each round trip", "select",
                      lambda: server.network_delay(microseconds=1000))
    workload.contenders.update(line_up("select", {"lease without reset": [2]}))
    workload.comparisons.append(speed("lease, 2t", "lease without reset, 2t", at_least(0.95)))
    return workload


def tls():
    return survey("point selects over TLS", "select", server.tls)


def wide():
    return survey(f"point selects of {WIDE_TEXTS + 2} columns, about 1 kB a row", "select",
                  sql=WIDE_SELECT, columns=WIDE_TEXTS + 2)


def distinct():
    return survey("point selects by 500 distinct statements; pgjdbc caches 256", "select",
                  statements=500)


ALL = [select, write, transaction, durable, delay, tls, wide, distinct]
