# SPDX-License-Identifier: BSD-3-Clause
"""Rows of measurements: run in alternation, grouped by core placement, and reduced to medians.

A row is a generator function. It sets up what it needs and yields a Plan. Each round then runs the
plan's trials, which return named values, and each of the plan's lines compares two of those values.
"""

import contextlib
import statistics
import sys
from dataclasses import dataclass
from typing import Callable, Optional

from .rig import Missing

ROWS = {}  # name: (group, function)


def add_row(group, name, function):
    ROWS[name] = (group, contextlib.contextmanager(function))


def row(group):
    return lambda function: add_row(group, function.__name__.replace("_", "-"), function)


@dataclass
class Target:
    at_least: bool
    far: float
    near: float


def at_least(far, near=None):
    return Target(True, far, far if near is None else near)


def at_most(limit):
    return Target(False, limit, limit)


@dataclass
class Line:
    """With a reference, the target is for the ratio of the value to it; without, for the value."""
    value: str
    unit: str
    reference: Optional[str] = None
    target: Optional[Target] = None


@dataclass
class Plan:
    trials: list[Callable[[], dict[str, float]]]
    lines: list[Line]
    timed: bool = True  # if not, it runs once, and the placement does not matter


def _attempt(trial):
    try:
        return trial()
    except Missing as missing:
        print(f"left out: {missing}", file=sys.stderr)
        return {}


def _run_round(rig, trials):
    """Returns {name: (placement, value)}, without the trials during which the cores moved."""
    values = {}
    before = rig.placement()
    for trial in trials:
        measured = _attempt(trial)
        after = rig.placement()
        if after == before:
            values.update({name: (after, value) for name, value in measured.items()})
        before = after
    return values


def _summarise(line, placement, rounds):
    names = [name for name in (line.value, line.reference) if name]
    samples = [[values[name][1] for name in names] for values in rounds
               if all(name in values and values[name][0] == placement for name in names)]
    if not samples:
        return None
    result = {"placement": placement, "rounds": len(samples), "name": line.value, "unit": line.unit,
              "value": statistics.median(sample[0] for sample in samples)}
    if line.reference:
        result["reference"] = line.reference
        result["reference_value"] = statistics.median(sample[1] for sample in samples)
        result["ratio"] = statistics.median(ours / theirs for ours, theirs in samples)
    if line.target:
        limit = line.target.near if placement == "near" else line.target.far
        judged = result.get("ratio", result["value"])
        result["at_least" if line.target.at_least else "at_most"] = limit
        result["met"] = judged >= limit if line.target.at_least else judged <= limit
    return result


def measure_row(rig, name, round_count):
    """Returns a result for each line and placement. A line with none has just its name."""
    with ROWS[name][1](rig) as plan:
        if plan.timed:
            # Every other round runs backwards, so that no trial always follows the same one.
            rounds = [_run_round(rig, plan.trials[::-1 if number % 2 else 1])
                      for number in range(round_count)]
        else:
            rounds = [{key: ("any", value) for trial in plan.trials
                       for key, value in _attempt(trial).items()}]
    results = []
    for line in plan.lines:
        found = [_summarise(line, placement, rounds) for placement in ("near", "far", "any")]
        results += list(filter(None, found)) or [
            {"rounds": 0, "name": line.value, "reference": line.reference}]
    return [{"row": name, **result} for result in results]
