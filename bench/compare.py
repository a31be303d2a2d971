"""Runs each workload's contenders in turn, round after round, and prints how they compare."""

import argparse
import contextlib
import json
import os
import pathlib
import platform
import re
import statistics
import sys

import chart
import server
from model import NotRun
from processes import Failure
from workloads import WORKLOADS
from workloads.requests import SCHEMA


def positive(convert):
    def number(text):
        value = convert(text)
        if not 0 < value < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text}: {error}") from error


def parse_arguments():
    listing = "\n".join(f"  {name:13} {workload.title}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__, epilog=f"workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--rounds", type=positive(int), default=3, metavar="N",
                        help="runs of each contender (default: %(default)s)")
    parser.add_argument("--duration", type=positive(float), default=1.0, metavar="SECONDS",
                        help="measured time of a run (default: %(default)s)")
    parser.add_argument("--jit-warm-up", type=positive(float), default=3.0, metavar="SECONDS",
                        help="least warm-up of a new JVM, which then goes on until its compiler "
                             "is quiet; Node.js gets half (default: %(default)s)")
    parser.add_argument("--only", type=pattern, default="", metavar="REGEX",
                        help="run only the contenders whose label has a match")
    parser.add_argument("--json", type=pathlib.Path, metavar="FILE", help="save the figures")
    parser.add_argument("--chart", type=pathlib.Path, nargs=2, metavar=("JSON", "SVG"),
                        help="measure nothing, and draw the select workload from saved figures")
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"no workload {name}: choose from {', '.join(WORKLOADS)}")
    arguments.workloads = arguments.workloads or list(WORKLOADS)
    if not any(chosen(WORKLOADS[name], arguments) for name in arguments.workloads):
        parser.error(f"no contender's label matches {arguments.only.pattern}")
    return arguments


def chosen(workload, settings):
    return [label for label in workload.contenders if settings.only.search(label)]


def describe_machine():
    lines = pathlib.Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (f"{len(os.sched_getaffinity(0))} cores of {next(models, platform.machine())}, "
            f"Linux {platform.release()}, PostgreSQL {server.psql('SHOW server_version')}")


def measure(workload, settings):
    """Returns each contender's figures, one a round."""
    order = chosen(workload, settings)
    samples = {label: [] for label in order}
    with contextlib.ExitStack() as conditions:
        for condition in workload.conditions:
            conditions.enter_context(condition())
        for _ in range(settings.rounds):
            for label in order:
                samples[label].append(workload.contenders[label](settings))
            order.reverse()  # So that a drift in the machine's speed favours nobody.
    return samples


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def print_table(rows):
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:])]
        print("  " + "   ".join([first.ljust(widths[0]), *cells]).rstrip())
    print()


def summarise(workload, samples):
    """A workload's part of the saved figures."""
    medians = {label: {metric: statistics.median(run[metric] for run in runs) for metric in runs[0]}
               for label, runs in samples.items()}
    comparisons = []
    for text, unit, compute, target in workload.comparisons:
        with contextlib.suppress(NotRun):
            value = compute(medians)
            comparisons.append({"text": text, "value": value, "unit": unit,
                                "target": target and target.text,
                                "met": target and target.holds(value)})
    return {"title": workload.title, "medians": medians, "comparisons": comparisons,
            "runs": samples}


def report(workload, summary):
    main, *others = workload.metrics
    rows = [["", main, "min", "max", *others]]
    for label, median in summary["medians"].items():
        values = [run[main] for run in summary["runs"][label]]
        rows.append([label, *map(figure, (median[main], min(values), max(values))),
                     *(figure(median[metric]) if metric in median else "-" for metric in others)])
    print_table(rows)

    targets = {comparison.text: comparison.target for comparison in workload.comparisons}
    rows = []
    for comparison in summary["comparisons"]:
        text, value, unit, met = (comparison[key] for key in ("text", "value", "unit", "met"))
        shown, wanted, verdict = figure(value), "", ""
        if target := targets[text]:
            wanted = f"target: {target.text}{unit}"
            verdict = "met" if met else "MISSED"
            if target.holds(float(shown.replace(",", ""))) != met:
                shown = f"{value:.6g}"  # Rounded, it would contradict the verdict.
        rows.append([text, shown + unit, wanted, verdict])
    print_table(rows)


def compare(settings):
    server.use(os.environ["COPOOL_BENCH_CONNINFO"])
    server.psql(SCHEMA)
    summaries = {}
    saved = {"machine": describe_machine(), "rounds": settings.rounds,
             "duration": settings.duration, "workloads": summaries}
    print(saved["machine"])
    print(f"Medians of {settings.rounds} interleaved runs of {settings.duration:g} s\n")
    for name in settings.workloads:
        workload = WORKLOADS[name]
        if not chosen(workload, settings):
            continue
        print(f"{name}: {workload.title}", flush=True)
        summaries[name] = summarise(workload, measure(workload, settings))
        report(workload, summaries[name])
        if settings.json:  # Each time, so that a later failure loses nothing.
            settings.json.write_text(json.dumps(saved, indent=1) + "\n")
    outcomes = [comparison["met"] for summary in summaries.values()
                for comparison in summary["comparisons"] if comparison["target"]]
    if outcomes:
        print(f"{sum(outcomes)} of {len(outcomes)} targets met")


def main():
    settings = parse_arguments()
    if settings.chart:
        chart.convert(*settings.chart)
    elif not settings.check:
        compare(settings)


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
