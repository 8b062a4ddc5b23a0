"""One trial: an outbreak is simulated, and each method is judged on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from distsrc.engine.network.network import Network
from distsrc.engine.network.registry import NETWORK_OPTIONS
from distsrc.errors import InputError, check_choice
from distsrc.graph.graph import Graph
from distsrc.graph.placement import STRATEGIES, place_sensors
from distsrc.graph.traversal import UNREACHED
from distsrc.native.hashing import derive_seed
from distsrc.notices import muted
from distsrc.observations.records import Snapshot
from distsrc.options import Conflict, take
from distsrc.parallel.world import World
from distsrc.spread.registry import SPREADS, sensor_count
from distsrc.spread.scenario import Scenario, without_details
from distsrc.study.evaluation.plan import FITTED, Arm, Cell, Plan
from distsrc.study.evaluation.scoring import Truth, score_ranking
from distsrc.study.evaluation.settings import DETAILS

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


@dataclass
class Trials:
    """Calls the methods, each with the options that it takes, and judges what they return."""

    plan: Plan
    top: int
    rank_all: bool
    memory: int

    def prepare(self, graph: Graph, cell: Cell, seed: int, world: World) -> Scenario:
        """A cell's outbreaks on a graph. Bad settings are refused here, before any trial.

        After that, a method's refusal can be blamed on the outbreak. Collective.
        """
        usual = min(max(graph.node_count // 10, 5), 100, (graph.node_count + 1) // 2)
        parameters = dict(cell.settings)
        sensors: Any = sensor_count(parameters.pop("sensors", usual), graph.node_count)
        strategy = check_choice("placement", parameters.pop("placement", "random"), STRATEGIES)
        if strategy != "random":
            sensors = place_sensors(graph, sensors, strategy=strategy, seed=seed, comm=world)
        scenario = Scenario(
            graph, SPREADS[self.plan.spread].make(**parameters).for_study(usual), sensors
        )
        _, seen = scenario.draw(seed)
        for arm in cell.arms:
            method, options = self.plan.method(arm.name), self._options(arm, scenario, seed)
            try:
                method.check(options)
            except Conflict as conflict:
                apart = "to sweep them apart, give each its own [[cases]] in a study file"
                raise InputError(f"{conflict}; {apart}") from None
            if faults := take(dict(options), NETWORK_OPTIONS):
                Network(graph, **faults)
            if getattr(options.get("protocol"), "_message_type", None):  # so that it is compiled
                with muted():
                    method.function(graph, without_details(seen), **options | {"max_rounds": 0})
        return scenario

    def run(self, scenario: Scenario, seed: int, arms: Iterable[Arm]) -> list[list[Any]]:
        """Each arm's values for the `OUTCOME` columns, on the outbreak of a seed."""
        graph, (history, detailed) = scenario.graph, scenario.draw(seed)
        truth, outcomes = Truth(graph, int(graph.nodes_of([history.source])[0])), []
        observed = len(detailed.infected if isinstance(detailed, Snapshot) else detailed.sensors)
        for arm in arms:
            outcome = dict.fromkeys(OUTCOME) | {"seed": seed, "source": str(history.source)}
            outcome |= {"observed": observed, "hit": 0.0, "top_k": 0.0}
            outcome["covered"] = 0 if "confidence" in arm.settings else None
            seen = detailed if any(map(arm.settings.get, DETAILS)) else without_details(detailed)
            # The methods' own seed is another, or one that simulates would replay the truth.
            options = self._options(arm, scenario, derive_seed(seed, "method"))
            function, started = self.plan.method(arm.name).function, perf_counter()
            try:
                with muted():
                    result = function(graph, seen, **options)
            except InputError as refusal:
                outcome |= {"status": "refused", "reason": str(refusal)}
            else:
                outcome["seconds"] = round(perf_counter() - started, 6)
                outcome |= self._judge(result, truth, seed)
            outcomes.append(list(outcome.values()))
        return outcomes

    def _options(self, arm: Arm, scenario: Scenario, seed: int) -> dict[str, Any]:
        offered = {
            "protocol": self.plan.protocols.get(arm.name),
            "seed": seed,
            "rank_all": self.rank_all,
            "memory": self.memory,
            "top": scenario.graph.node_count if self.rank_all else self.top,
            **({} if arm.name == FITTED else scenario.model.known),
            **arm.settings,
        }
        taken = self.plan.method(arm.name).options.keys() - DETAILS.keys()
        return {name: value for name, value in offered.items() if name in taken}

    def _judge(self, result: Any, truth: Truth, seed: int) -> dict[str, Any]:
        judged: dict[str, Any] = {"status": "undecided", "tied": result.tied}
        if hasattr(result, "traffic"):
            judged["rounds"] = result.rounds
            judged |= {name: result.traffic[name] for name in ("id_messages", "envelopes")}
        if not result.tied:
            return judged | {"reason": result.stopped}

        leaders = result.standings.nodes[: result.tied]
        hops, drawn = truth.hops(leaders), derive_seed(seed, "tie") % len(leaders)
        judged |= score_ranking(result.standings, truth.source, self.top)._asdict()
        judged |= {"status": "decided", "estimate": str(truth.graph.labels[leaders[drawn]])}
        if UNREACHED not in hops:  # a user's protocol may name any node
            judged |= {"hops": int(hops[drawn]), "hop_error": float(hops.mean())}
        if result.candidates is not None:
            judged["covered"] = int(truth.graph.labels[truth.source] in result.candidates)
            judged["set_size"] = len(result.candidates)
        return judged
