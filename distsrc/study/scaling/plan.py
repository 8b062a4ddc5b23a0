"""From the options of a scaling study to its points, and the inputs that it makes for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from distsrc.engine.nodes.loading import load_protocol
from distsrc.errors import InputError, check_choice, check_count
from distsrc.files.graphs import read_graph
from distsrc.files.partitions import CUTS, check_partition
from distsrc.files.simulated import write_observations
from distsrc.files.stored import write_stored
from distsrc.graph.generators import FAMILIES, generate, parse_recipe
from distsrc.graph.graph import Graph
from distsrc.graph.parts import MAX_PARTS, part_count
from distsrc.methods.locate import read_observations
from distsrc.methods.registry import DEFAULT_METHODS, DETECT, METHODS
from distsrc.native.arrays import Ints
from distsrc.native.hashing import derive_seed
from distsrc.observations.records import Arrivals, Snapshot
from distsrc.spread.registry import SPREADS
from distsrc.spread.scenario import Scenario
from distsrc.study.scaling.folder import INPUTS, Point, make_folder, save_plan

INFECTED, SENSORS = 2000, 100  # by default, but on a small graph a tenth of its nodes
FEWEST = 8  # observed nodes by default, however small the graph


@dataclass
class Study:
    """The options of `distsrc scale`. `options` go to the methods that take them."""

    graph: str
    ranks: Sequence[int]
    weak: bool = False
    baseline: bool = True
    methods: Sequence[str] = ()
    protocol: str | None = None
    infected: str | None = None
    arrivals: str | None = None
    until: int | None = None
    sensors: int | None = None
    scattered: bool = False
    repeats: int = 3
    seed: int = 0
    reading: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ranks = sorted({check_count("ranks", count) for count in self.ranks})
        if self.ranks[-1] > MAX_PARTS:
            raise InputError(f"ranks must be at most {MAX_PARTS:,}, not {self.ranks[-1]:,}")
        check_count("repeats", self.repeats)
        check_count("seed", self.seed, least=0)
        family = self.graph.partition(":")[0].replace("_", "-")
        self._is_recipe = family in FAMILIES and not Path(self.graph).exists()
        if self.weak and not self._is_recipe:
            raise InputError(
                "--weak makes a graph for each rank count, so it needs a recipe with the nodes "
                "of one rank, such as grid:nodes=250000"
            )
        if self._is_recipe and self.reading:
            raise InputError(f"--{next(iter(self.reading))} does not apply to a recipe")
        for file, *rivals in (
            ("infected", "until", "scattered", "weak"),
            ("arrivals", "sensors", "weak"),
        ):
            for rival in rivals:
                if getattr(self, file) and getattr(self, rival):
                    raise InputError(f"--{rival} simulates an outbreak, so it takes no --{file}")
        self._evidence = self._choose_methods()
        taken = {name for method in self._evidence for name in self._options_of(method)}
        for name in sorted({*self.options, *self.reading.keys() & {"weight"}} - taken):
            raise InputError(f"--{name} does not apply to {' or '.join(self._evidence)}")

    def lay_out(self, folder: Path) -> list[Point]:
        """Make the inputs, and save the plan."""
        points, counts = [], sorted({*self.ranks, *[1] * self.baseline})
        for size in self.ranks if self.weak else [None]:
            prefix = folder.resolve() / INPUTS / ("" if size is None else f"for-{size}")
            graph, observations = self._inputs(prefix, size)
            for method, evidence in self._evidence.items():
                for ranks in counts if size is None else sorted({size, *[1] * self.baseline}):
                    name = f"{method}-{ranks}" + ("" if size in (None, ranks) else f"-for-{size}")
                    inputs = graph, self.reading, evidence, observations[evidence]
                    options = self._options_of(method)
                    points.append(Point(name, method, ranks, size, *inputs, options, self.repeats))
        save_plan(folder, points)
        return points

    def _choose_methods(self) -> dict[str, str]:
        """For each method, whether it is given the `infected` or the `arrivals`."""
        asked = {
            "infected": self.infected or self.until is not None or self.scattered,
            "arrivals": self.arrivals or self.sensors is not None,
        }
        kinds = [kind for kind, given in asked.items() if given]
        names = self.methods or [DEFAULT_METHODS[kind] for kind in kinds or asked]
        chosen: dict[str, str] = {}
        if self.methods or not self.protocol:
            chosen = {
                name: METHODS[check_choice("method", name, METHODS)].evidence for name in names
            }
        for name in chosen:
            METHODS[name].check(self._options_of(name))
        if self.protocol:
            name = load_protocol(self.protocol).__name__
            chosen[name + "-own" * (name in METHODS)] = (kinds or ["infected"])[0]
        for kind in set(kinds) - set(chosen.values()):
            raise InputError(f"no chosen method uses the {kind} that the options describe")
        return chosen

    def _options_of(self, method: str) -> dict[str, Any]:
        """With absolute paths, since a batch job may start in another folder."""
        known = METHODS.get(method, DETECT).options
        given = dict(self.options, weight=self.reading.get("weight"), seed=self.seed)
        if check_partition(given.get("partition")) not in (None, *CUTS):
            given["partition"] = _absolute(self.options["partition"])
        if self.protocol:
            given["protocol"] = _absolute(self.protocol)
        return {name: value for name, value in given.items() if name in known and value is not None}

    def _inputs(self, folder: Path, size: int | None) -> tuple[str, dict[str, str]]:
        if self._is_recipe:
            family, recipe = parse_recipe(self.graph)
            if size and "nodes" in recipe:
                recipe["nodes"] *= size
            recipe.setdefault("seed", self.seed)
            graph = generate(family, **recipe)
        else:
            graph = read_graph(self.graph, **self.reading)

        files = {}
        for kind in set(self._evidence.values()):
            if given := getattr(self, kind):
                read_observations(graph, kind, given)  # a slip is best found before a job queues
                files[kind] = _absolute(given)
            else:
                simulate = self._outbreak if kind == "infected" else self._cascade
                seen = simulate(graph, self._shuffled_giant(graph))
                files[kind] = str(make_folder(folder) / f"{kind}.csv")
                write_observations(files[kind], seen)
        if not self._is_recipe:
            return _absolute(self.graph), files
        path = make_folder(folder) / "graph.dsg"
        write_stored(graph, path, parts=part_count(graph.node_count, self.ranks[-1]))
        return str(path), files

    def _outbreak(self, graph: Graph, nodes: Ints) -> Snapshot | Arrivals:
        # The first and smallest graph of a weak study settles the defaults for all.
        self.until = _count("until", self.until, INFECTED, len(nodes))
        if self.scattered or self.weak:  # a local outbreak's work would not grow with the graph
            return Snapshot(graph.labels.take(nodes[: self.until]))
        # Nobody recovers, or on a road or a tree the outbreak might never grow so large.
        scenario = Scenario(graph, SPREADS["sir"].make(recover=0, until=self.until))
        return scenario.draw(self.seed, graph.labels[nodes[-1]])[1]

    def _cascade(self, graph: Graph, nodes: Ints) -> Snapshot | Arrivals:
        self.sensors = _count("sensors", self.sensors, SENSORS, len(nodes))
        model = SPREADS["delays"].make(mean=self.options.get("mean"), std=self.options.get("std"))
        scenario = Scenario(graph, model, graph.labels.take(nodes[: self.sensors]))
        return scenario.draw(self.seed, graph.labels[nodes[-1]])[1]

    def _shuffled_giant(self, graph: Graph) -> Ints:
        """The nodes of the largest component."""
        nodes = np.flatnonzero(graph.components == np.bincount(graph.components).argmax())
        return np.random.default_rng(derive_seed(self.seed, "observed")).permutation(nodes)


def _count(option: str, given: int | None, default: int, nodes: int) -> int:
    if given is None:
        return min(default, max(nodes // 10, FEWEST), nodes)
    if check_count(option, given) > nodes:
        raise InputError(f"{option} is more than the largest component's {nodes:,} nodes")
    return given


def _absolute(path: str) -> str:
    return str(Path(path).absolute())
