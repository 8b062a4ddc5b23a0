"""Imports run downward only, and only `parallel` knows MPI."""

import re
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "distsrc"
LAYERS = [
    "native",
    "parallel",
    "graph",
    "spread",
    "files",
    "engine",
    "methods",
    "plot",
    "study",
    "cli",
]


def test_layers():
    offences = []
    for height, layer in enumerate(LAYERS):
        forbidden = [rf"distsrc\.{above}\b" for above in LAYERS[height + 1 :]]
        forbidden += ["mpi4py"] * (layer != "parallel")
        pattern = re.compile(rf"^\s*(?:from|import) (?:{'|'.join(forbidden)})", re.MULTILINE)
        sources = list((PACKAGE / layer).rglob("*.py"))
        assert sources
        offences += [path for path in sources if pattern.search(path.read_text())]
    assert not offences
