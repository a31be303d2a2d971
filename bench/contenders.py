"""How to run copool and each peer.

A contender is a function that takes the command line's settings, runs once on new connections,
and returns its figures by name. Our own programs take `CASE key=value...` and print JSON.
"""

import atexit
import concurrent.futures
import functools
import json
import math
import os
import re
import time

from processes import BUILD, SOURCES, Resident, run
from server import psql

JARS = [f"/usr/share/java/{name}.jar"
        for name in ("HikariCP", "postgresql", "slf4j-api", "slf4j-nop")]
POSTGRES_JS_VERSION = "4.4.0"

# Enough to open the connections and fill the caches.
NATIVE_WARM_UP = 0.3


def case_arguments(case, options):
    return [case, *(f"{key}={value}" for key, value in options.items())]


def run_case(command, case, **options):
    seconds = options["warm_up"] + options["duration"]
    return json.loads(run([*command, *case_arguments(case, options)], seconds))


def native(program, case, warm_up=NATIVE_WARM_UP, **options):
    """A case of programs/PROGRAM.cpp."""
    return lambda settings: run_case([BUILD / program], case, warm_up=warm_up,
                                     duration=settings.duration, **options)


@functools.cache
def compile_java():
    """Returns the class path."""
    classes = str(BUILD / "java")
    sources = map(str, SOURCES.glob("java/*.java"))
    run(["javac", "-d", classes, "-cp", ":".join(JARS), *sources])
    return ":".join([classes, *JARS])


# One for each case, so that it warms up only once, and for that case alone.
jvms = {}


def hikari(case, **options):
    """A case of java/Hikari.java."""
    def contender(settings):
        warm_up = 0
        if case not in jvms:
            warm_up = settings.jit_warm_up
            jvms[case] = Resident(["java", "-cp", compile_java(), "Hikari"])
            atexit.register(jvms[case].close)
        url = "jdbc:postgresql://{PGHOST}:{PGPORT}/{PGDATABASE}?sslmode={PGSSLMODE}"
        arguments = case_arguments(case, {"url": url.format_map(os.environ), "warm_up": warm_up,
                                          "duration": settings.duration, **options})
        jvms[case].write_line("\t".join(arguments))
        return json.loads(jvms[case].read_line(warm_up + settings.duration))

    return contender


@functools.cache
def install_postgres_js():
    """Returns the folder that holds node_modules."""
    folder = BUILD / f"postgres.js-{POSTGRES_JS_VERSION}"
    if not (folder / "node_modules/postgres/package.json").exists():
        run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--ignore-scripts",
             f"postgres@{POSTGRES_JS_VERSION}"])
    return folder


def postgres_js(case, processes, connections, coroutines, **options):
    """A case of node/postgres_js.mjs. The processes divide the connections and the callers."""
    def contender(settings):
        one = functools.partial(
            run_case, ["node", SOURCES / "node/postgres_js.mjs"], case,
            packages=install_postgres_js(), started=time.time(), warm_up=settings.jit_warm_up / 2,
            duration=settings.duration, connections=connections // processes,
            coroutines=coroutines // processes, **options)
        with concurrent.futures.ThreadPoolExecutor(processes) as threads:
            parts = list(threads.map(lambda _: one(), range(processes)))
        rate = sum(part["ops/s"] for part in parts)
        return {"ops/s": rate,
                "CPU us/op": sum(part["CPU us/op"] * part["ops/s"] for part in parts) / rate}

    return contender


def pgbench(script, threads, connections):
    def contender(settings):
        seconds = math.ceil(settings.duration)
        output = run(["pgbench", "--no-vacuum", "--protocol=prepared", "--file=-",
                      f"--jobs={threads}", f"--client={connections}", f"--time={seconds}"],
                     seconds, script)
        return {"ops/s": float(re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)[1])}

    return contender


def psql_copy(arguments, rows):
    """By psql's own clock, which leaves out starting and connecting."""
    def contender(_settings):
        output = psql(f"\\timing on\n\\copy {arguments}\n")
        return {"ops/s": rows * 1000 / float(re.search(r"Time: ([\d.]+) ms", output)[1])}

    return contender
