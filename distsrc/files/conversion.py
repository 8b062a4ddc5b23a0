"""From one graph file to another."""

import os
from pathlib import Path
from typing import Any

from distsrc.errors import InputError
from distsrc.files.graphs import read_graph, write_graph
from distsrc.files.input_file import FilePath, inner_suffix
from distsrc.files.stored import SUFFIX, StoredGraph, open_stored, write_stored
from distsrc.graph.adapters import Column
from distsrc.result import Record


def convert(
    path: FilePath,
    output: FilePath,
    *,
    weight: Column = None,
    flow: Column = None,
    latency: Column = None,
    partition: FilePath | None = None,
    parts: int | None = None,
    **reading: Any,
) -> Record:
    """Write a graph file in the format that `output`'s name says, and describe what was written.

    The options are those of `read_graph` and `write_stored`.
    """
    stores = inner_suffix(output) == SUFFIX
    if not stores and (partition is not None or parts is not None):
        raise InputError(f"--partition and --parts apply only to a {SUFFIX} file")
    if not Path(output).absolute().parent.is_dir():  # say so now, not after METIS
        raise InputError(f"cannot write {output}: its folder does not exist")
    graph = read_graph(path, weight=weight, flow=flow, latency=latency, **reading)
    in_place = Path(output).exists() and Path(output).samefile(path)
    if in_place and not isinstance(graph, StoredGraph):
        raise InputError(f"cannot write {output}: it is the file that is being converted")

    made = Record(
        output=os.fspath(output),
        nodes=graph.node_count,
        edges=graph.edge_count,
        weighted="weight" in graph.options,
    )
    if stores:
        write_stored(
            graph,
            output,
            partition=partition,
            parts=parts,
            weight=weight,
            flow=flow,
            latency=latency,
        )
        return Record(made | open_stored(output).layout)
    write_graph(graph, output)
    return made
