"""Simulated outbreaks as the files that `locate` reads, with the truth beside them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from distsrc.files.input_file import inner_suffix
from distsrc.files.output import atomic_write, write_table
from distsrc.observations.records import Arrivals
from distsrc.spread.sir import Outbreak

Table = tuple[Sequence[str], Iterable[Sequence[Any]]]


def snapshot_table(outbreak: Outbreak, with_recovered: bool) -> Table:
    if not with_recovered:
        return ["node"], zip(outbreak.infected)
    marked = {"I": outbreak.infected, "R": outbreak.recovered}
    return ["node", "state"], ((node, state) for state in marked for node in marked[state])


def arrivals_table(arrivals: Arrivals) -> Table:
    columns = {"node": arrivals.sensors, "time": arrivals.times.tolist()}
    if arrivals.senders is not None:
        columns["from"] = arrivals.senders
    return list(columns), zip(*columns.values(), strict=True)


def truth_path(output: str) -> str:
    """`infected.truth.json` for `infected.csv`, or for `infected.csv.gz`."""
    path = Path(output)
    if path.suffix.lower() != inner_suffix(path):
        path = path.with_suffix("")
    return str(path.with_suffix(".truth.json"))


def save(table: Table, output: str, truth: dict[str, Any], truth_file: str) -> None:
    """Nested, so that a failure to write either file leaves an earlier pair as it was."""
    with atomic_write(truth_file) as file:
        file.write(json.dumps(truth, indent=2).encode() + b"\n")
        file.flush()
        write_table(output, *table)
