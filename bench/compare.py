"""Runs each workload's contenders in turn, round after round, and prints how they compare."""

import argparse
import os
import pathlib
import platform
import statistics
import sys

import contenders
from workloads import SCHEMA, WORKLOADS


def positive(convert):
    def number(text):
        value = convert(text)
        if not 0 < value < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def parse_arguments():
    listing = "\n".join(f"  {name:13} {workload.title}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__, epilog=f"workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--rounds", type=positive(int), default=5, metavar="N",
                        help="runs of each contender (default: %(default)s)")
    parser.add_argument("--duration", type=positive(float), default=1.0, metavar="SECONDS",
                        help="measured time of a run (default: %(default)s)")
    parser.add_argument("--jit-warm-up", type=positive(float), default=3.0, metavar="SECONDS",
                        help="least warm-up of a peer with a JIT compiler, which then goes on "
                             "until the compiler is quiet (default: %(default)s)")
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    for name in arguments.workloads:
        if name not in WORKLOADS:
            parser.error(f"no workload {name}: choose from {', '.join(WORKLOADS)}")
    return arguments


def describe_machine():
    lines = pathlib.Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (f"{len(os.sched_getaffinity(0))} cores of {next(models, platform.machine())}, "
            f"Linux {platform.release()}, PostgreSQL {contenders.psql('SHOW server_version')}")


def measure(workload, settings):
    """Returns each contender's figures, one a round."""
    samples = {label: [] for label in workload.contenders}
    order = list(workload.contenders)
    for _ in range(settings.rounds):
        for label in order:
            samples[label].append(workload.contenders[label](settings))
        order.reverse()  # So that a drift in the machine's speed favours nobody.
    return samples


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def print_table(rows):
    widths = [max(map(len, column)) for column in zip(*rows)]
    for first, *rest in rows:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:])]
        print("  " + "   ".join([first.ljust(widths[0]), *cells]).rstrip())
    print()


def report(workload, samples):
    """Prints the figures and the comparisons, and returns whether each target was met."""
    main, *others = workload.metrics
    medians = {}
    rows = [["", main, "min", "max", *others]]
    for label, rounds in samples.items():
        median = {metric: statistics.median(run[metric] for run in rounds) for metric in rounds[0]}
        values = [run[main] for run in rounds]
        medians[label] = median
        rows.append([label, *map(figure, (median[main], min(values), max(values))),
                     *(figure(median[metric]) if metric in median else "-" for metric in others)])
    print_table(rows)

    outcomes = []
    rows = []
    for comparison in workload.comparisons:
        value = comparison.value(medians)
        shown, target, verdict = figure(value), "", ""
        if comparison.target:
            outcomes.append(comparison.target.holds(value))
            target = f"target: {comparison.target.text}{comparison.unit}"
            verdict = "met" if outcomes[-1] else "MISSED"
            if comparison.target.holds(float(shown.replace(",", ""))) != outcomes[-1]:
                shown = f"{value:.6g}"  # Rounded, it would contradict the verdict.
        rows.append([comparison.text, shown + comparison.unit, target, verdict])
    print_table(rows)
    return outcomes


def main():
    settings = parse_arguments()
    if settings.check:
        return
    contenders.use_server(os.environ["COPOOL_BENCH_CONNINFO"])
    contenders.psql(SCHEMA)
    print(describe_machine())
    print(f"Medians of {settings.rounds} interleaved runs of {settings.duration:g} s\n")
    outcomes = []
    for name in settings.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        print(f"{name}: {workload.title}", flush=True)
        outcomes += report(workload, measure(workload, settings))
    if outcomes:
        print(f"{sum(outcomes)} of {len(outcomes)} targets met")


if __name__ == "__main__":
    try:
        main()
    except contenders.Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
