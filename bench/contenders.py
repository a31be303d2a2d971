"""How to run copool and each peer.

A contender is a function that takes the command line's settings, runs once in a process of its
own, and returns its figures by name. Our own programs take `CASE key=value...` and print JSON.
"""

import functools
import json
import math
import os
import pathlib
import re
import subprocess

SOURCES = pathlib.Path(__file__).resolve().parent
BUILD = SOURCES.parent / "build/release/bench"
JARS = [f"/usr/share/java/{name}.jar"
        for name in ("HikariCP", "postgresql", "slf4j-api", "slf4j-nop")]

# Enough to open the connections and fill the caches.
NATIVE_WARM_UP = 0.5


class Failure(Exception):
    pass


def use_server(conninfo):
    """Points every program at the server, through libpq's environment variables."""
    for pair in conninfo.split():
        key, value = pair.split("=", 1)
        os.environ["PGDATABASE" if key == "dbname" else f"PG{key.upper()}"] = value


def run(command, seconds=0, stdin=""):
    """Returns the output of a command that should take about `seconds`."""
    try:
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True,
                              timeout=seconds + 120).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise Failure(error) from error


def psql(script):
    return run(["psql", "-XAtq", "--set=ON_ERROR_STOP=1"], stdin=script).strip()


def run_case(command, case, options, warm_up, duration):
    options = {**options, "warm_up": warm_up, "duration": duration}
    arguments = [f"{key}={value}" for key, value in options.items()]
    return json.loads(run([*command, case, *arguments], warm_up + duration))


def native(program, case, **options):
    """A case of programs/PROGRAM.cpp."""
    return lambda settings: run_case([str(BUILD / program)], case, options, NATIVE_WARM_UP,
                                     settings.duration)


@functools.cache
def compile_java():
    """Returns the class path."""
    classes = str(BUILD / "java")
    sources = map(str, SOURCES.glob("java/*.java"))
    run(["javac", "-d", classes, "-cp", ":".join(JARS), *sources])
    return ":".join([classes, *JARS])


def hikari(case, **options):
    """A case of java/Hikari.java."""
    return lambda settings: run_case(["java", "-cp", compile_java(), "Hikari"], case, options,
                                     settings.jit_warm_up, settings.duration)


def pgbench(script, threads, connections):
    def contender(settings):
        seconds = math.ceil(settings.duration)
        output = run(["pgbench", "--no-vacuum", "--protocol=prepared", "--file=-",
                      f"--jobs={threads}", f"--client={connections}", f"--time={seconds}"],
                     seconds, script)
        return {"ops/s": float(re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)[1])}

    return contender
