"""The HTTP example under wrk, beside the same routes on Node.js."""

import concurrent.futures
import contextlib
import json
import math
import os
import pathlib
import resource
import subprocess
import time

from contenders import install_postgres_js
from model import Best, Workload, amount, at_least, at_most, speed
from processes import PATIENCE, SOURCES, Failure, run
from server import psql

CLIENTS = 5000
TENANTS = ("north", "south", "west")
ORDERS_EVERY = {"reads": 0, "mixed": 20}
# Opening the connections is part of a run, so one must be longer than the others' runs are.
LENGTH_FACTOR = 10
# A later reply is an error, and is left out of the percentiles.
TIMEOUT = 2


@contextlib.contextmanager
def many_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    if before[1] < CLIENTS + 100:
        raise Failure(f"{CLIENTS} connections need more than the hard limit of {before[1]} files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextlib.contextmanager
def listening(command):
    """Gives a service's process id and port."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = next((line for line in process.stdout if line.startswith("Listening")), None)
            if line is None:
                raise Failure(f"{command[0]} didn't start")
            yield process.pid, int(line.rpartition(":")[2])
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()


def beast():
    # It makes its own tables, and an empty connection string leaves the server to the environment.
    return listening([SOURCES.parent / "build/boost/examples/http", "--port=0", ""])


@contextlib.contextmanager
def node(processes):
    tables = (SOURCES.parent / "examples/http/tenant.sql").read_text()
    psql("".join(f"CREATE SCHEMA {name}; SET search_path = {name}; {tables}" for name in TENANTS))
    try:
        with listening(["node", SOURCES / "node/service.mjs", install_postgres_js(),
                        str(processes)]) as started:
            yield started
    finally:
        psql(f"SET client_min_messages = warning; DROP SCHEMA {', '.join(TENANTS)} CASCADE")


def wrk(port, connections, seconds, orders_every):
    output = run(["wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}",
                  f"--timeout={TIMEOUT}", f"--script={SOURCES / 'workloads/service.lua'}",
                  f"http://127.0.0.1:{port}", "--", str(orders_every)], seconds)
    return json.loads(output.splitlines()[-1])


def accepted(port):
    """wrk says nothing of a connection that is left in the backlog. Such a one has no inode."""
    sockets = map(str.split, pathlib.Path("/proc/net/tcp").read_text().splitlines()[1:])
    established = "01"
    return sum(fields[1].endswith(f":{port:04X}") and fields[3] == established and fields[9] != "0"
               for fields in sockets)


def cpu_seconds(pid):
    """Of a process and its living children."""
    ticks = 0
    for stat in pathlib.Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            _state, parent, *rest = stat.read_text().rpartition(")")[2].split()
            if str(pid) in (stat.parent.name, parent):
                ticks += int(rest[9]) + int(rest[10])
    return ticks / os.sysconf("SC_CLK_TCK")


def under_load(orders_every, start, *arguments):
    def contender(settings):
        seconds = math.ceil(LENGTH_FACTOR * settings.duration)
        with start(*arguments) as (pid, port), concurrent.futures.ThreadPoolExecutor() as threads:
            warm_up = wrk(port, 100, math.ceil(settings.jit_warm_up / 2), orders_every)
            cpu_before = cpu_seconds(pid)
            load = threads.submit(wrk, port, CLIENTS, seconds, orders_every)
            time.sleep(0.9 * seconds)
            connections = accepted(port)
            figures = load.result()
            cpu = cpu_seconds(pid) - cpu_before
        if figures["requests"] == 0:
            raise Failure("the service answered no request")
        return {"ops/s": figures["requests"] / figures["seconds"], "p99 ms": figures["p99 ms"],
                "errors": figures["errors"] + warm_up["errors"], "accepted": connections,
                "CPU us/op": cpu * 1e6 / figures["requests"]}

    return contender


def service():
    contenders, comparisons = {}, []
    for mix, orders_every in ORDERS_EVERY.items():
        ours = f"{mix} Beast"
        contenders[ours] = under_load(orders_every, beast)
        for processes in (1, 2):
            contenders[f"{mix} Node.js, {processes}p"] = under_load(orders_every, node, processes)
        comparisons += [speed(ours, Best(f"{mix} Node.js"), at_least(3)),
                        amount("errors", ours, at_most(0)),
                        amount("accepted", ours, at_least(CLIENTS))]
    return Workload(
        f"HTTP requests from wrk on {CLIENTS:,} connections, to 2 tenants with 4 database "
        f"connections each; in 'mixed', one in {ORDERS_EVERY['mixed']} is a transaction",
        ["ops/s", "p99 ms", "errors", "accepted", "CPU us/op"], contenders, comparisons,
        (many_descriptors,))


ALL = [service]
