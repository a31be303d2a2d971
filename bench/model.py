"""The terms in which workloads.py describes a workload."""

from typing import Callable, NamedTuple, Optional


class Target(NamedTuple):
    text: str
    holds: Callable[[float], bool]


class Comparison(NamedTuple):
    text: str
    unit: str
    value: Callable[[dict], float]  # Takes the medians, by contender and then by metric.
    target: Optional[Target]


class Workload(NamedTuple):
    title: str
    metrics: list[str]  # The first is shown with its spread.
    contenders: dict[str, Callable]
    comparisons: list[Comparison]


def at_least(bound):
    return Target(f"at least {bound:g}", lambda value: value >= bound)


def at_most(bound):
    return Target(f"at most {bound:g}", lambda value: value <= bound)


def ratio(metric, first, second, target=None):
    return Comparison(f"{metric} of {first} / {second}", "x",
                      lambda medians: medians[first][metric] / medians[second][metric], target)


def speed(first, second, target=None):
    """How many times faster the first contender is than the second."""
    return ratio("ops/s", first, second, target)


def amount(metric, contender, target):
    return Comparison(f"{metric} of {contender}", "",
                      lambda medians: medians[contender][metric], target)
