"""The `study` column, by which a file of trials is known to belong to a study."""

import inspect
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from distsrc.engine.nodes.loading import code_digest
from distsrc.files.outages import read_outages
from distsrc.graph.graph import Graph
from distsrc.native.hashing import derive_seed
from distsrc.study.evaluation.plan import Cell
from distsrc.study.evaluation.settings import SETTINGS
from distsrc.version import __version__

_SALT = "0.1.0"


class Fingerprint:
    """Three parts with dashes between them: the design, the inputs, and distsrc's version.

    The design covers the graphs' edges, the settings, the methods and the seed. It belongs to the
    file format, so that any version knows another's files. The first release wrote it alone. The
    inputs are the labels, the weights, latencies and outages, and all the code of the protocols.
    """

    def __init__(
        self, graphs: dict[str, Graph], weighted: bool, protocols: list[Any], *options: Any
    ) -> None:
        self._graphs, self._protocols, self._options = graphs, protocols, options
        self.digests = {
            name: _checksum(graph.indptr, graph.indices, graph.weights if weighted else None)
            for name, graph in graphs.items()
        }

    def parts(self, cells: list[Cell]) -> list[str]:
        # Settings that have a default come first, and all others keep the order of their columns.
        cells = [
            Cell(dict(sorted(cell.settings.items(), key=_lacks_default)), cell.arms)
            for cell in cells
        ]
        design = derive_seed(_SALT, self.digests, cells, self._sources(), *self._options)
        graphs = [
            (graph.labels.checksum(), _checksum(graph.weights)) for graph in self._graphs.values()
        ]
        settings = [arm.settings for cell in cells for arm in cell.arms]
        links: list[Any] = [
            read_outages(each["outages"], graph)
            for graph in self._graphs.values()
            for each in settings
            if "outages" in each
        ]
        if any("latency" in each for each in settings):
            links += [_checksum(graph.attribute("latencies")) for graph in self._graphs.values()]
        inputs = derive_seed(graphs, list(map(code_digest, self._protocols)), *links)
        return [f"s{design:012x}", f"{inputs:012x}", __version__]

    def _sources(self) -> list[int]:
        digests = []
        for entry in self._protocols:
            with suppress(OSError, TypeError):
                if isinstance(entry, str):
                    digests.append(zlib.crc32(Path(entry.rpartition(":")[0]).read_bytes()))
                else:
                    digests.append(zlib.crc32(inspect.getsource(entry).encode()))
        return digests


def _lacks_default(setting: tuple[str, Any]) -> bool:
    return SETTINGS[setting[0]].default is None


def _checksum(*arrays: Any) -> int:
    digest = 0
    for array in arrays:
        digest = digest if array is None else zlib.crc32(array.data, digest)
    return digest
