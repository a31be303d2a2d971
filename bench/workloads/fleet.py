"""Many bases, budgets, and PgBouncer."""

import argparse
import contextlib
import resource
import subprocess

from contenders import native
from model import Workload, amount, at_least, at_most, ratio, speed
from pooler import pgbouncer
from server import psql
from workloads.requests import line_up

MANY, IN_USE = 10_000, 10
TENANTS, CAP, WARM_UP = 200, 40, 6
# A request can wait for seconds, so a run must be longer than the others' runs are.
LENGTH_FACTOR = 5


def among(case, bases, in_use=IN_USE):
    return native("copool_fleet", case, threads=1, bases=bases, in_use=in_use)


def many_bases():
    return Workload(
        "acquire by handle, in turn on 10 bases of 10,000",
        ["ns/op per thread"],
        {"10 of 10,000": among("acquire", MANY), "one base": among("acquire", 1, 1)},
        [ratio("ns/op per thread", "10 of 10,000", "one base", at_most(1.1))])


def unused_bases():
    return Workload(
        "what each of 10,000 bases costs before it is used",
        ["bytes a base", "us to construct a base"], {"copool": among("unused", MANY)},
        [amount("bytes a base", "copool", at_most(4096))])


def sweep():
    return Workload(
        "a sweep over 10 open connections", ["CPU us/op"],
        {"10,000 bases": among("sweep", MANY), "11 bases": among("sweep", IN_USE + 1)},
        [ratio("CPU us/op", "10,000 bases", "11 bases")])


@contextlib.contextmanager
def tenant_databases():
    # Through PgBouncer, each base has connections of its own.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    names = [f"tenant{number}" for number in range(TENANTS)]
    psql("CREATE ROLE tenant LOGIN PASSWORD 'tenant';"
         + "".join(f"CREATE DATABASE {name} STRATEGY file_copy;" for name in names))
    try:
        yield
    finally:
        psql("".join(f"DROP DATABASE {name} WITH (FORCE);" for name in names) + "DROP ROLE tenant;")


def with_backends_counted(contender, surroundings=contextlib.nullcontext):
    """Adds the most backends that the server showed, in a look every 10 ms."""
    def counted(usual):
        settings = argparse.Namespace(**vars(usual) | {"duration": LENGTH_FACTOR * usual.duration})
        watch = f"""DO $$ DECLARE most int := 0; BEGIN
            WHILE clock_timestamp() < now() + '{WARM_UP + settings.duration} s' LOOP
                PERFORM pg_stat_clear_snapshot(), pg_sleep(0.01);
                most := greatest(most, (SELECT count(*) FROM pg_stat_activity
                                        WHERE usename = 'tenant'));
            END LOOP;
            PERFORM set_config('bench.most', most::text, false);
        END $$"""
        with subprocess.Popen(["psql", "-XAtq", "-c", watch, "-c", "SHOW bench.most"],
                              stdout=subprocess.PIPE, text=True) as watcher:
            with surroundings():
                figures = contender(settings)
            return figures | {"most backends": int(watcher.stdout.read())}

    return counted


def tenants():
    load = {"threads": 1, "bases": TENANTS, "coroutines": 200, "warm_up": WARM_UP}
    return Workload(
        "a lease and a statement on 200 databases, the nth with a share of 1/n; 200 in flight; "
        "40 connections",
        ["ops/s", "p99 ms", "p50 ms", "time-outs", "failed connects", "most backends"],
        {"budget": with_backends_counted(native("copool_fleet", "tenants", budget=CAP, **load)),
         "PgBouncer": with_backends_counted(
             native("copool_fleet", "tenants", **load),
             lambda: pgbouncer(max_user_connections=CAP, max_client_conn=2000))},
        [amount("most backends", "budget", at_most(CAP)), amount("time-outs", "budget", at_most(0)),
         speed("budget", "PgBouncer"), ratio("p99 ms", "budget", "PgBouncer")],
        (tenant_databases,))


def pooled():
    return Workload(
        "point selects through PgBouncer in transaction mode", ["ops/s", "CPU us/op"],
        line_up("select", {"shared query": [1], "shared read": [1], "lease": [1]}),
        [speed(f"shared {method}, 1t", "lease, 1t", at_least(2)) for method in ("query", "read")],
        (pgbouncer,))


ALL = [many_bases, unused_bases, sweep, tenants, pooled]
