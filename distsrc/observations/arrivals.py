"""Sensors' reports, checked and put in the form that the estimators work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING, Label
from distsrc.native.arrays import Floats, Ints
from distsrc.notices import counted, notice
from distsrc.observations.records import Arrivals

Times: TypeAlias = Mapping[Label, float | None]
Reports: TypeAlias = Times | Sequence[Times] | Arrivals
Directions: TypeAlias = Mapping[Label, Label] | Sequence[Mapping[Label, Label]] | None


class Batch(NamedTuple):
    """The cascades that reached the same sensors, and so can share their trees."""

    sensors: Ints  # ascending
    times: Floats  # a row for each cascade, from its earliest report, in units of the span


@dataclass(frozen=True)
class Evidence:
    """The reports of reached sensors, in order of cascade and then of node.

    Attributes
    ----------
    rows
        Where each report stands in `arrivals`.
    cascades
        The number of each report's cascade in `names`.
    """

    arrivals: Arrivals
    rows: Ints
    nodes: Ints
    times: Floats
    cascades: Ints
    names: list[str]
    unreached: int

    @cached_property
    def sensors(self) -> Ints:
        return self.nodes if len(self.names) == 1 else np.unique(self.nodes)

    @property
    def differences(self) -> int:
        """How many reports carry information, when each cascade's start is unknown."""
        return len(self.nodes) - len(self.names)

    @cached_property
    def span(self) -> float:
        """The duration of the longest cascade, or 1 if that is 0."""
        return max(float(np.ptp(times)) for _, times in self.by_cascade()) or 1.0

    def by_cascade(self) -> list[tuple[Ints, Floats]]:
        """Each cascade's sensors and times."""
        ends = np.flatnonzero(np.diff(self.cascades)) + 1
        return list(zip(np.split(self.nodes, ends), np.split(self.times, ends), strict=True))

    @cached_property
    def batches(self) -> list[Batch]:
        span, alike = self.span, dict[bytes, tuple[Ints, list[Floats]]]()
        for nodes, times in self.by_cascade():
            alike.setdefault(nodes.tobytes(), (nodes, []))[1].append((times - times.min()) / span)
        return [Batch(nodes, np.array(times)) for nodes, times in alike.values()]

    def select(self, reports: Ints) -> "Evidence":
        """Some of the reports, given in ascending order, and the cascades that they belong to."""
        cascades = self.cascades[reports]
        first = np.diff(cascades, prepend=-1) > 0
        return replace(
            self,
            rows=self.rows[reports],
            nodes=self.nodes[reports],
            times=self.times[reports],
            cascades=first.cumsum() - 1,
            names=[self.names[cascade] for cascade in cascades[first]],
        )

    def moment(self, time: float) -> float | str:
        """A time as the user gave theirs: a number, or a date."""
        if self.arrivals.epoch is None:
            return time
        try:
            date = self.arrivals.epoch + timedelta(**{str(self.arrivals.unit): time})
        except OverflowError:
            return time
        return date.isoformat()

    def refuse(self, reports: Sequence[Any], problem: str) -> InputError:
        """An error that names the lines of some reports."""
        return _located(self.arrivals, self.rows[list(reports)].tolist(), problem)


def gather_evidence(graph: Graph, reports: Reports, directions: Directions = None) -> Evidence:
    """Check the reports, and leave out the sensors that were not reached and any repeats."""
    arrivals = _as_arrivals(graph, reports, directions)
    nodes, times = graph.find(arrivals.sensors), np.asarray(arrivals.times, np.float64)
    if len(missing := np.flatnonzero(nodes == MISSING)):
        raise _located(arrivals, missing[:1], graph.describe_missing(arrivals.sensors[missing[0]]))
    reached = times < np.inf
    if not reached.any():
        raise _located(arrivals, [], "no sensor was reached, so there is nothing to locate")
    if not np.ptp(times[reached] / 2) < np.finfo(float).max / 2:
        raise _located(arrivals, [], "the times must lie within a finite span")

    names, cascades = ["1"], np.zeros(len(nodes), np.int64)
    if arrivals.cascades is not None:
        names = sorted(set(arrivals.cascades), key=lambda name: (len(name), name))
        number = {name: place for place, name in enumerate(names)}
        cascades[:] = [number[name] for name in arrivals.cascades]

    rows = _earliest_rows(cascades * graph.node_count + nodes, times)
    if repeats := len(nodes) - len(rows):
        notice(f"{counted(repeats, 'row')} repeated a sensor; its earliest time is used")
    unreached = len(rows) - int(np.count_nonzero(reached[rows]))
    evidence = Evidence(arrivals, rows, nodes[rows], times[rows], cascades[rows], names, unreached)
    evidence = evidence.select(np.flatnonzero(reached[rows]))
    _check_connected(graph, evidence)
    return evidence


def _earliest_rows(keys: Ints, times: Floats) -> Ints:
    """For each distinct key, in ascending order, the row with the earliest time."""
    rows = np.argsort(keys)
    if np.diff(keys[rows]).all():
        return rows
    rows = np.lexsort((times, keys))  # NaN sorts last
    return rows[np.diff(keys[rows], prepend=-1) > 0]


def _check_connected(graph: Graph, evidence: Evidence) -> None:
    components = graph.components[evidence.nodes]
    pair = [0, int(np.argmax(components != components[0]))]
    try:
        graph.check_connected(evidence.nodes[pair], "reached sensors")
    except InputError as error:
        raise evidence.refuse(pair, str(error)) from None


def _located(arrivals: Arrivals, rows: Sequence[int] | Ints, problem: str) -> InputError:
    if arrivals.path is None:
        return InputError(problem)
    lines = sorted(arrivals.lines[row] for row in rows) if arrivals.lines else []
    where = f", line{'s' * (len(lines) > 1)} {' and '.join(map(str, lines))}" if lines else ""
    return InputError(f"{arrivals.path}{where}: {problem}")


def _as_arrivals(graph: Graph, reports: Reports, directions: Directions) -> Arrivals:
    if isinstance(reports, Arrivals):
        if directions is not None:
            raise InputError("an Arrivals holds its own directions, as `senders`")
        return reports
    cascades = _mappings(reports, "arrivals as {node: time}")
    sensors = [sensor for cascade in cascades for sensor in cascade]
    times = _as_times([time for cascade in cascades for time in cascade.values()], sensors)
    names = None
    if len(cascades) > 1:
        names = [str(number) for number, cascade in enumerate(cascades, 1) for _ in cascade]
    senders = None if directions is None else _senders(graph, cascades, directions)
    return Arrivals(sensors, times, senders, names)


def _senders(graph: Graph, cascades: list[Times], directions: Directions) -> list[Label | None]:
    """Each report's direction. Those of other nodes, as a simulation gives, were not observed."""
    listed = _mappings(directions, "directions as {node: neighbour}")
    if len(listed) != len(cascades):
        raise InputError(f"expected directions for each of {counted(len(cascades), 'cascade')}")
    senders: list[Label | None] = []
    for cascade, known in zip(cascades, listed, strict=True):
        sender_of = dict(zip(graph.nodes_of(known).tolist(), known.values(), strict=True))
        senders += map(sender_of.get, graph.nodes_of(cascade).tolist())
    return senders


def _mappings(given: Any, what: str) -> list[Mapping[Label, Any]]:
    """One mapping or a list of them. Anything with `items` will do, such as a pandas Series."""
    listed = given if isinstance(given, list | tuple) else [given]
    if not all(hasattr(each, "items") for each in listed):
        raise InputError(f"expected {what}, or a list of those for several cascades")
    return [each if isinstance(each, dict) else dict(each.items()) for each in listed]


def _as_times(values: list[Any], sensors: list[Label]) -> Floats:
    for kind in set(map(type, values)) - {type(None)}:
        if not hasattr(kind, "__float__") or issubclass(kind, np.datetime64 | np.ndarray | str):
            sensor, value = next(p for p in zip(sensors, values, strict=True) if type(p[1]) is kind)
            raise InputError(f"the time of {str(sensor)!r} must be a number or None, not {value!r}")
    return np.array(values, np.float64)
