"""Simulating an outbreak and then observing it, for `simulate`, `evaluate` and `scale`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from distsrc.graph.graph import Graph
from distsrc.graph.labels import Label
from distsrc.native.hashing import derive_seed
from distsrc.observations.records import Arrivals, Snapshot
from distsrc.spread.model import Outbreak, SpreadModel


@dataclass(frozen=True)
class Scenario:
    """A model on a graph. `sensors` are labels, or how many to draw afresh for each outbreak."""

    graph: Graph
    model: SpreadModel
    sensors: list[Label] | int = 0

    def draw(self, seed: int, source: Label = None) -> tuple[Any, Snapshot | Arrivals]:
        """A history, and all that can be seen of it: also who recovered, or from where it came."""
        history = self.model.simulate(self.graph, source, seed)
        if isinstance(history, Outbreak):
            return history, history.observe(recovered=True)
        sensors = self.sensors
        if isinstance(sensors, int):
            rng = np.random.default_rng(derive_seed(seed, "sensors"))
            nodes = rng.choice(self.graph.node_count, sensors, replace=False)
            sensors = self.graph.labels.take(np.sort(nodes))
        return history, history.observe(sensors, directions=True)


def without_details(seen: Snapshot | Arrivals) -> Snapshot | Arrivals:
    """Only who is infected, or only when each sensor was reached."""
    if isinstance(seen, Snapshot):
        return Snapshot(seen.infected)
    return Arrivals(seen.sensors, seen.times)
