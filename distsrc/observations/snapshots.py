"""The forms in which a caller may give a snapshot."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from operator import eq
from typing import Any

import numpy as np

from distsrc.errors import InputError
from distsrc.graph.graph import Graph
from distsrc.graph.labels import MISSING, Label
from distsrc.observations.records import Arrivals, Snapshot
from distsrc.observations.states import (
    ANSWER_WORDS,
    HEALTHY,
    INFECTED,
    RECOVERED,
    STATE_WORDS,
    SUSCEPTIBLE,
)

_WORDS = STATE_WORDS | {word: state for word, state in ANSWER_WORDS.items() if word.isalpha()}


def as_snapshot(
    graph: Graph,
    seen: Any,
    recovered: Iterable[Label] | None = None,
    susceptible: Iterable[Label] | None = None,
) -> Snapshot:
    """From the infected nodes, `{node: state}` or a `Snapshot`, and any other nodes' states."""
    if isinstance(seen, Arrivals):
        raise InputError("expected the infected nodes, not arrival times")
    if isinstance(seen, Mapping) or _is_series_of_states(graph, seen):
        seen = _from_states(dict(seen.items()))
    elif not isinstance(seen, Snapshot):
        seen = Snapshot(_labels(graph, seen))
    for state, given in ("recovered", recovered), ("susceptible", susceptible):
        if given is not None:
            seen = replace(seen, **{state: [*getattr(seen, state), *_labels(graph, given)]})
    return seen


def state_of(value: Any) -> int | None:
    """The state that a word or a truth value names. A number could as well be a time."""
    if isinstance(value, str | bool | np.bool_):
        return _WORDS.get(str(value).strip().casefold())
    return None


def _is_series_of_states(graph: Graph, seen: Any) -> bool:
    """A pandas Series may list nodes, as a table's column does, or be indexed by them."""
    if not hasattr(seen, "to_frame") or not hasattr(seen, "items"):
        return False
    if not (graph.find(index := list(seen.index)) != MISSING).any():
        return False
    if seen.index.name is not None or (seen.name is None and index != list(range(len(index)))):
        return not all(map(eq, index, seen))
    are_labels = seen.dtype.kind != "b" and (graph.find(list(seen)) != MISSING).all()
    return not are_labels and all(map(_is_state, seen))


def _is_state(value: Any) -> bool:
    return _is_blank(value) or state_of(value) is not None


def _is_blank(value: Any) -> bool:
    return value is None or str(value) in ("nan", "<NA>")


def _from_states(states: Mapping[Label, Any]) -> Snapshot:
    states = {label: value for label, value in states.items() if not _is_blank(value)}
    # One 0 among ones could be the source's time of infection.
    numbers: list[Any] = [value for value in states.values() if isinstance(value, Real)]
    is_indicator = set(numbers) <= {0, 1} and numbers.count(0) != 1
    members: dict[int, list[Label]] = {INFECTED: [], RECOVERED: [], SUSCEPTIBLE: [], HEALTHY: []}
    for label, value in states.items():
        if (state := state_of(value)) is None:
            if not (is_indicator and isinstance(value, Real)):
                raise InputError(
                    f"the mapping gives {str(label)!r} the value {value!r}, which is not clearly a "
                    "state; give states such as 'I', 'R', 'S', True and False, or list the "
                    "infected nodes alone"
                )
            state = INFECTED if value else HEALTHY
        members[state].append(label)
    return Snapshot(members[INFECTED], members[RECOVERED], members[SUSCEPTIBLE])


def _labels(graph: Graph, given: Any) -> Any:
    """A list or a flat array of labels. A state for each node must not pass for one."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"expected a collection of labels, such as [{given!r}]")
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        raise InputError(f"expected a collection of labels, not a {type(given).__name__}")
    if isinstance(given, np.ndarray) and given.ndim != 1:
        if given.ndim != 2:
            raise InputError(f"expected labels, not an array of shape {given.shape}")
        given = map(tuple, given.tolist())  # a grid's nodes are pairs
    labels = given if isinstance(given, np.ndarray) else list(given)
    if len(labels) and isinstance(labels[0], bool | np.bool_):
        raise InputError("expected labels, not a mask of True and False")
    if len(labels) == graph.node_count > 2 and _are_codes(labels):
        raise InputError(
            "expected labels, but this looks like a state for each node; "
            "list the infected nodes, as numpy.flatnonzero(states == 1) would"
        )
    return labels


def _are_codes(values: Any) -> bool:
    """Whether values are 1 for infected, and 0 or 2 for the other states. Labels seldom repeat."""
    codes = all(isinstance(value, Real) and value in (0, 1, 2) for value in values)
    return codes and 1 in values and len(set(values)) < len(values)
