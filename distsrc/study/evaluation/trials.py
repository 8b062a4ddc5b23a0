"""One trial: an outbreak is simulated, and each method is judged on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from distsrc.engine.nodes.node import Node
from distsrc.errors import InputError, check_choice
from distsrc.graph.generators import generate
from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.graph.traversal import UNREACHED
from distsrc.native.arrays import frozen
from distsrc.notices import muted
from distsrc.parallel.world import World
from distsrc.result import Result
from distsrc.spread.delays import Cascade, delay_law, simulate_delays
from distsrc.spread.sir import Outbreak, simulate_sir
from distsrc.study.evaluation.plan import FITTED, Arm, Plan
from distsrc.study.evaluation.scoring import Truth, credit, derive_seed
from distsrc.study.evaluation.settings import sensor_count

# The columns that a trial fills in, with their types.
OUTCOME = {
    "seed": int,
    "source": str,
    "observed": int,
    "status": str,
    "estimate": str,
    "hops": int,
    "tied": int,
    "hit": float,
    "top_k": float,
    "place": float,
    "hop_error": float,
    "covered": int,
    "set_size": int,
    "rounds": int,
    "id_messages": int,
    "envelopes": int,
    "seconds": float,
    "reason": str,
}
LEAST_STD = 1e-6  # of the mean: what the Gaussian scores are told of delays that never vary


def usual_size(graph: Graph) -> int:
    """How many infected nodes or sensors there are if the user does not say."""
    return min(max(graph.node_count // 10, 5), 100, (graph.node_count + 1) // 2)


class Snapshots:
    """SIR outbreaks on one graph. One that dies out is drawn again."""

    def __init__(self, graph: Graph, settings: dict[str, Any], seed: int, world: World) -> None:
        self.graph = graph
        self.truths = {name: settings[name] for name in ("infect", "recover")}
        self._stops = {name: settings[name] for name in ("steps", "until") if name in settings}
        self._stops = self._stops or {"until": usual_size(graph)}
        self.draw(seed)  # to refuse bad settings before any trial

    def draw(self, seed: int) -> tuple[Outbreak, list[Label]]:
        outbreak = simulate_sir(self.graph, **self.truths, **self._stops, redraw=True, seed=seed)
        return outbreak, outbreak.infected


class Cascades:
    """Spread with delays on one graph. Random sensors are drawn afresh for each. Collective."""

    def __init__(self, graph: Graph, settings: dict[str, Any], seed: int, world: World) -> None:
        from distsrc.graph.placement import STRATEGIES, place_sensors

        self.graph = graph
        self._delays = {name: settings[name] for name in ("law", "mean", "std") if name in settings}
        law = delay_law(**self._delays)
        self.truths = {"law": law.name, "mean": law.mean, "std": law.std or LEAST_STD * law.mean}
        self._count = sensor_count(settings.get("sensors", usual_size(graph)), graph.node_count)
        self._placed = None
        if (strategy := check_choice("placement", settings["placement"], STRATEGIES)) != "random":
            self._placed = place_sensors(
                graph, self._count, strategy=strategy, seed=seed, comm=world
            )
        self.draw(seed)

    def draw(self, seed: int) -> tuple[Cascade, list[Label]]:
        cascade = simulate_delays(self.graph, **self._delays, seed=seed)
        if self._placed:
            return cascade, self._placed
        rng = np.random.default_rng(derive_seed(seed, "sensors"))
        nodes = rng.choice(self.graph.node_count, self._count, replace=False)
        return cascade, self.graph.labels.take(np.sort(nodes))


Model: TypeAlias = Snapshots | Cascades
MODELS: dict[str, type[Model]] = {"sir": Snapshots, "delays": Cascades}


@dataclass
class Referee:
    """Calls the methods, each with the options that it takes, and judges what they return."""

    plan: Plan
    top: int
    rank_all: bool
    memory: int
    _takes: dict[str, set[str]] = field(default_factory=dict)  # signatures are slow to read

    def trial(self, model: Model, seed: int, arms: Iterable[Arm]) -> list[list[Any]]:
        """Each arm's values for the `OUTCOME` columns, on the outbreak of a seed."""
        graph, (spread, watched) = model.graph, model.draw(seed)
        truth = Truth(graph, int(graph.nodes_of([spread.source])[0]))
        outcomes = []
        for arm in arms:
            outcome = dict.fromkeys(OUTCOME) | {"seed": seed, "source": str(spread.source)}
            outcome |= {"observed": len(watched), "hit": 0.0, "top_k": 0.0}
            outcome["covered"] = 0 if "confidence" in arm.settings else None
            # The methods' own seed is another, or one that simulates would replay the truth.
            options = self._options(arm, model, derive_seed(seed, "method"))
            try:
                with muted():
                    result, seconds = self._call(arm, spread, watched, options)
            except InputError as refusal:
                outcome |= {"status": "refused", "reason": str(refusal)}
            else:
                outcome |= self._judge(result, truth, seed) | {"seconds": round(seconds, 6)}
            outcomes.append(list(outcome.values()))
        return outcomes

    def rehearse(self, model: Model, arm: Arm) -> None:
        """Try an arm on an outbreak that every method takes, so that only its options can fail.

        After that, a refusal can be blamed on the outbreak.
        """
        graph, options = generate("grid", nodes=9), self._options(arm, model, 0)
        if model.graph.weights is not None:
            graph.weights = frozen(np.resize(model.graph.weights[:1], len(graph.indices)), float)
        if "protocol" in options:
            options["protocol"] = Node  # the user's may rely on the labels of their own graph
        if isinstance(model, Snapshots):
            self._call(arm, simulate_sir(graph, steps=0), None, options)
        else:
            self._call(arm, simulate_delays(graph), list(graph.labels), options)

    def _options(self, arm: Arm, model: Model, seed: int) -> dict[str, Any]:
        if arm.name not in self._takes:
            self._takes[arm.name] = self.plan.method(arm.name).options
        offered = {
            "protocol": self.plan.protocols.get(arm.name),
            "seed": seed,
            "rank_all": self.rank_all,
            "memory": self.memory,
            "top": model.graph.node_count if self.rank_all else self.top,
            **({} if arm.name == FITTED else model.truths),
            **arm.settings,
        }
        return {name: value for name, value in offered.items() if name in self._takes[arm.name]}

    def _call(
        self, arm: Arm, spread: Outbreak | Cascade, sensors: Any, options: dict[str, Any]
    ) -> tuple[Result, float]:
        observed: Any
        if isinstance(spread, Cascade):
            observed = spread.observe(sensors, directions=options.pop("directions", False))
        else:
            observed = spread.infected
            if options.pop("recovered", False):
                options["recovered"] = spread.recovered
        function, started = self.plan.method(arm.name).function, perf_counter()
        return function(spread.graph, observed, **options), perf_counter() - started

    def _judge(self, result: Any, truth: Truth, seed: int) -> dict[str, Any]:
        judged: dict[str, Any] = {"status": "undecided", "tied": result.tied}
        if hasattr(result, "traffic"):
            judged["rounds"] = result.rounds
            judged |= {name: result.traffic[name] for name in ("id_messages", "envelopes")}
        if not result.tied:
            return judged | {"reason": result.stopped}

        leaders = result.standings.nodes[: result.tied]
        hops, drawn = truth.hops(leaders), derive_seed(seed, "tie") % len(leaders)
        judged |= credit(result.standings, truth.source, self.top)._asdict()
        judged |= {"status": "decided", "estimate": str(truth.graph.labels[leaders[drawn]])}
        if UNREACHED not in hops:  # a user's protocol may name any node
            judged |= {"hops": int(hops[drawn]), "hop_error": float(hops.mean())}
        if result.candidates is not None:
            judged["covered"] = int(truth.graph.labels[truth.source] in result.candidates)
            judged["set_size"] = len(result.candidates)
        return judged
