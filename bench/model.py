"""The terms in which a workload is described."""

from typing import Callable, ContextManager, NamedTuple, Optional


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
    conditions: tuple[Callable[[], ContextManager], ...] = ()  # In force while it is measured.


class NotRun(Exception):
    """A comparison needs a contender that was left out."""


class Best(NamedTuple):
    """In place of a label: the fastest of the contenders that are labelled "GROUP, ..."."""
    group: str

    def __str__(self):
        return f"best {self.group}"


def group_of(label):
    return label.rpartition(", ")[0]


def choose(medians, side):
    """The label that a side of a comparison stands for."""
    labels = [label for label in medians if side in (label, Best(group_of(label)))]
    if not labels:
        raise NotRun(side)
    return max(labels, key=lambda label: medians[label].get("ops/s", 0))


def at_least(bound):
    return Target(f"at least {bound:g}", lambda value: value >= bound)


def under(bound):
    return Target(f"under {bound:g}", lambda value: value < bound)


def at_most(bound):
    return Target(f"at most {bound:.4g}", lambda value: value <= bound)


def amount(metric, side, target=None):
    return Comparison(f"{metric} of {side}", "",
                      lambda medians: medians[choose(medians, side)][metric], target)


def ratio(metric, first, second, target=None):
    above, below = amount(metric, first), amount(metric, second)
    return Comparison(f"{above.text} / {second}", "x",
                      lambda medians: above.value(medians) / below.value(medians), target)


def speed(first, second, target=None):
    """How many times faster the first contender is than the second."""
    return ratio("ops/s", first, second, target)
