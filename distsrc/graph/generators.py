"""Seeded synthetic graphs.

Edges are drawn as whole arrays. The generators of graph libraries hand theirs over as Python
objects, which at tens of millions of edges costs more than drawing them.
"""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from distsrc.errors import InputError, check_choice, check_count, check_positive, check_probability
from distsrc.graph.graph import Graph
from distsrc.graph.subgraph import subgraph
from distsrc.native.arrays import Ints
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix, uniform
from distsrc.parallel.memory import available, format_size

MAX_EDGES = 500_000_000
NODE_BYTES, EDGE_BYTES = 16, 32  # what the leanest family needs while its graph is built

Edges: TypeAlias = tuple[Ints, Ints]


def generate(family: str, *, seed: int = 0, connected: bool = False, **options: float) -> Graph:
    """Make a synthetic graph, labelled 0..n-1. The same seed gives the same graph.

    Parameters
    ----------
    family
        `regular-tree`, `binomial-tree`, `grid`, `erdos-renyi`, `barabasi-albert`,
        `watts-strogatz`, `geometric` or `rmat`. Options may follow, and win over the keywords:
        `"watts-strogatz:nodes=1000,degree=6,rewire=0.1"`.
    connected
        Keep only the largest component.
    **options
        `nodes`, which is required; `degree`, the mean degree (of a tree, its inner nodes');
        `rewire` for `watts-strogatz`; and `children`, the most a node has, for `binomial-tree`.

    Examples
    --------
    >>> generate("erdos-renyi", nodes=1000, degree=8)
    <Graph of 1,000 nodes and 4,000 edges>
    >>> generate("grid:nodes=9")
    <Graph of 9 nodes and 12 edges>
    """
    family, written = parse_recipe(family)
    given: dict[str, Any] = {"seed": seed, "connected": connected} | options | written
    rng = np.random.default_rng(check_count("seed", given.pop("seed"), least=0))
    connected = given.pop("connected")
    _check_options(family, given)

    graph = Graph.from_edges(*FAMILIES[family](rng, **given), given["nodes"])
    if connected:
        largest = np.bincount(graph.components).argmax()
        return subgraph(graph, np.flatnonzero(graph.components == largest))
    return Graph(graph.indptr, graph.indices, graph.labels)  # redundant draws are not "dropped"


def parse_recipe(recipe: str) -> tuple[str, dict[str, Any]]:
    """Split `family:name=value,...` into the family and its options."""
    family, _, listed = str(recipe).partition(":")
    family = check_choice("family", family.strip().replace("_", "-"), FAMILIES)
    options: dict[str, Any] = {}
    for item in filter(str.strip, listed.split(",")):
        name, _, text = map(str.strip, item.partition("="))
        try:
            value = float({"true": 1, "false": 0}.get(text.lower(), text))
        except ValueError:
            raise InputError(f"expected name=number in {recipe!r}, not {item!r}") from None
        options[name] = int(text) if text.isdecimal() else int(value) if value % 1 == 0 else value
    return family, options


def _check_options(family: str, options: dict[str, Any]) -> None:
    _, *known = signature(FAMILIES[family]).parameters.values()
    defaults = {parameter.name: parameter.default for parameter in known}
    for name in sorted(options.keys() - defaults.keys()):
        raise InputError(f"{name} does not apply to {family}, which takes {', '.join(defaults)}")
    if "nodes" not in options:
        raise InputError(f"say how many nodes the graph has, as in {family}:nodes=1000")
    nodes = options["nodes"] = check_count("nodes", options["nodes"])
    degree = check_positive("degree", (defaults | options).get("degree", 4))
    if family.endswith("tree"):
        degree = 2
    elif "degree" in defaults and degree > nodes - 1:
        raise InputError(f"a mean degree of {degree:g} needs more than {nodes:,} nodes")
    _check_size(nodes, nodes * degree / 2)


def _check_size(nodes: int, edges: float) -> None:
    if max(nodes, edges) > MAX_EDGES:
        raise InputError(f"that graph is past the limit of {MAX_EDGES:,} nodes or edges")
    if (needed := NODE_BYTES * nodes + EDGE_BYTES * edges) > (allowed := available()):
        raise InputError(
            f"that graph needs at least {format_size(needed)} of memory, and this process may have "
            f"{format_size(allowed)}: ask for fewer nodes, or allow the job more"
        )


def _regular_tree(rng: Generator, nodes: int, degree: float = 3) -> Edges:
    """Filled level by level, so that every inner node but perhaps the last has that degree."""
    if degree % 1 or degree < 2:
        raise InputError(f"degree must be a whole number from 2 up, not {degree:g}")
    children = np.arange(1, nodes)
    return ((children - 2) // (int(min(degree, nodes + 1)) - 1)).clip(0), children


def _binomial_tree(rng: Generator, nodes: int, degree: float = 4, children: int = 10) -> Edges:
    """Each node has a binomial number of children, but the last of a dying line has one."""
    if not 1 <= degree <= check_count("children", children) + 1:
        raise InputError(f"degree must be between 1 and children + 1, not {degree:g}")
    born = rng.binomial(children, (degree - 1) / children, nodes).clip(max=nodes).cumsum()
    born += np.maximum.accumulate(np.arange(1, nodes + 1) - born).clip(0)
    heads = np.arange(1, nodes)
    return np.searchsorted(born, heads), heads


def _grid(rng: Generator, nodes: int) -> Edges:
    """A square, filled row by row."""
    side = math.isqrt(nodes - 1) + 1
    cells = np.arange(nodes, dtype=np.int32)
    right, below = cells[cells % side > 0], cells[side:]
    return np.concatenate([right - 1, below - side]), np.concatenate([right, below])


def _erdos_renyi(rng: Generator, nodes: int, degree: float = 8) -> Edges:
    """G(n, m): every graph with that many edges is as likely."""
    pairs = rng.choice(math.comb(nodes, 2), round(nodes * degree / 2), replace=False, shuffle=False)
    return _ring_pairs(pairs, nodes)


def _watts_strogatz(rng: Generator, nodes: int, degree: float = 6, rewire: float = 0.02) -> Edges:
    """A ring lattice, with one end of some edges moved to a random other node."""
    tails, heads = _ring_pairs(np.arange(nodes * _half(degree)), nodes)
    moved = np.flatnonzero(rng.random(len(tails)) < check_probability("rewire", rewire))
    heads[moved] = (tails[moved] + rng.integers(1, nodes, len(moved))) % nodes
    return tails, heads


def _barabasi_albert(rng: Generator, nodes: int, degree: float = 10) -> Edges:
    """From a star, each new node joins `degree / 2` others, chosen in proportion to degree."""
    ends = _attach(nodes, _half(degree), int(rng.integers(2**63)))
    return ends[0::2], ends[1::2]


def _geometric(rng: Generator, nodes: int, degree: float = 8) -> Edges:
    """Random points in the unit square, joined when near. The boundary costs a little degree."""
    from scipy.spatial import KDTree

    points = rng.random((nodes, 2))
    radius = math.sqrt(degree / (math.pi * nodes))
    points = points[np.argsort(points[:, 0] // radius + points[:, 1])]  # neighbours near in memory
    pairs = KDTree(points, balanced_tree=False).query_pairs(radius, output_type="ndarray")
    return pairs[:, 0], pairs[:, 1]


def _rmat(rng: Generator, nodes: int, degree: float = 16) -> Edges:
    """R-MAT with the quadrant weights of Graph500. Repeated draws cost some degree."""
    levels = (nodes - 1).bit_length()
    ends = _descend(nodes, levels, round(nodes * degree / 2), int(rng.integers(2**63)))
    return ends[0], ends[1]


FAMILIES: dict[str, Callable[..., Edges]] = {
    "regular-tree": _regular_tree,
    "binomial-tree": _binomial_tree,
    "grid": _grid,
    "erdos-renyi": _erdos_renyi,
    "barabasi-albert": _barabasi_albert,
    "watts-strogatz": _watts_strogatz,
    "geometric": _geometric,
    "rmat": _rmat,
}


def _half(degree: float) -> int:
    if degree % 2:
        raise InputError(f"degree must be an even number for this family, not {degree:g}")
    return int(degree) // 2


def _ring_pairs(pairs: Ints, nodes: int) -> Edges:
    """Pairs of nodes by number: first those one step apart round a ring, then two, and so on."""
    steps, tails = np.divmod(pairs, nodes)
    return tails.astype(np.int32), ((tails + steps + 1) % nodes).astype(np.int32)


@kernel
def _attach(nodes: int, links: int, key: int) -> Ints:
    ends = np.zeros(2 * links * (nodes - links), np.int32)  # holds a node once for each edge
    chosen_by = np.zeros(nodes, np.int32)
    for leaf in range(links):
        ends[2 * leaf] = leaf + 1
    draws, filled = 0, 2 * links
    for node in range(links + 1, nodes):
        earlier = filled
        while filled < earlier + 2 * links:
            target = ends[int(uniform(mix(key, draws)) * earlier)]
            draws += 1
            if chosen_by[target] != node:
                chosen_by[target] = ends[filled] = node
                ends[filled + 1] = target
                filled += 2
    return ends


@kernel
def _descend(nodes: int, levels: int, count: int, key: int) -> Ints:
    ends = np.empty((2, count), np.int32)
    draws = filled = 0
    while filled < count:
        tail = head = 0
        for level in range(levels):
            quadrant = uniform(mix(key, draws + level))  # of weights 0.57, 0.19, 0.19 and 0.05
            tail = 2 * tail + (quadrant >= 0.76)
            head = 2 * head + ((quadrant >= 0.57) ^ (quadrant >= 0.76) ^ (quadrant >= 0.95))
        draws += levels
        if max(tail, head) < nodes:
            ends[0, filled], ends[1, filled] = tail, head
            filled += 1
    return ends
