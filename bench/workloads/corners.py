"""Every interface and feature, small and large, so that none is slow unseen."""

import os
import time

from contenders import NATIVE_WARM_UP, native, run_case
from model import Workload, ratio, speed, under
from processes import BUILD, SOURCES, run
from workloads.requests import DEFAULTS, IN_FLIGHT

CALLERS = {"acquire": [1], "lease": [1, IN_FLIGHT], "shared": [1, IN_FLIGHT, 10 * IN_FLIGHT]}
FEATURES = {"rows": 10_000, "stream": 10_000, "copy_lines": 10_000, "array": 10_000,
            "kilobytes": 1000, "arguments": 1000, "pipeline": 1000, "script": 1000,
            "savepoints": 100, "settings": 20, "notifications": 2000}


def through_interfaces(**options):
    def on_boost(settings):
        return run_case([SOURCES.parent / "build/boost/bench/copool_interfaces"], "by_handle",
                        warm_up=NATIVE_WARM_UP, duration=settings.duration, **options)

    cases = ("by_handle", "by_name", "nothrow", "callback", "adapted")
    return {case.replace("_", " "): native("copool_interfaces", case, **options)
            for case in cases} | {
        "monitored": native("copool_interfaces", "by_handle", monitor=1, **options),
        "Boost": on_boost}


def interfaces():
    contenders, comparisons = {}, []
    for work, counts in CALLERS.items():
        for callers in counts:
            options = DEFAULTS | {"work": work, "coroutines": callers, "threads": 1}
            for interface, contender in through_interfaces(**options).items():
                label = f"{work} x{callers}: {interface}"
                contenders[label] = contender
                if interface != "by handle":
                    comparisons.append(speed(label, f"{work} x{callers}: by handle"))
    return Workload("an acquire, a lease with a point select, and a shared one, by callers",
                    ["ns/op per thread", "CPU us/op"], contenders, comparisons)


def features():
    return Workload(
        "each feature by one caller, on a usual input and on ten times that",
        ["ns an item", "CPU ns an item"],
        {f"{case} x{items}": native("copool_features", case, items=items, threads=1, connections=2)
         for case, usual in FEATURES.items() for items in (usual, 10 * usual)},
        [ratio("ns an item", f"{case} x{10 * usual}", f"{case} x{usual}")
         for case, usual in FEATURES.items()])


def card():
    metrics = ["JSON ms", "metrics ms", "terminal ms"]
    return Workload(
        "taking a monitor's snapshot and rendering it, with three labels on each base", metrics,
        {f"{bases:,} bases": native("copool_interfaces", "render", bases=bases)
         for bases in (100, 1000)},
        [ratio(metric, "1,000 bases", "100 bases") for metric in metrics])


def compiling(*headers):
    def contender(_settings):
        source = "".join(f"#include <{header}>\n" for header in ("utility", *headers))
        start = time.monotonic()
        run(["g++", "-std=c++20", "-O2", f"-I{SOURCES.parent}/include", f"-I{BUILD.parent}/include",
             "-xc++", "-c", "-", "-o", os.devnull], stdin=source)
        return {"seconds": time.monotonic() - start}

    return contender


def compile_time():
    return Workload(
        "compiling a file that includes them", ["seconds"],
        {"Asio and copool": compiling("asio.hpp", "copool/copool.hpp"),
         "Asio": compiling("asio.hpp")},
        [ratio("seconds", "Asio and copool", "Asio", under(1.5))])


ALL = [interfaces, features, card, compile_time]
