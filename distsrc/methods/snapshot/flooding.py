"""The ways to run reverse infection's flood. All of it is collective.

Each can `decide`, which leaves the traffic in its `log`, and then `replay` the same run to note
some own nodes' receipts, since whom to watch is not known until there is a winner.
"""

from typing import TypeAlias

import numpy as np

from distsrc.engine.nodes.interpreter import Programs
from distsrc.engine.records import nearest_nodes, node_table
from distsrc.engine.rounds import Run
from distsrc.methods.snapshot.centers import CenterResult, verdict
from distsrc.methods.wrapper import Scores
from distsrc.native.arrays import Array, Ints
from distsrc.protocols.flood.bounds import RadiusBounds
from distsrc.protocols.flood.faulty import Conditions, FaultyFlood
from distsrc.protocols.flood.protocol import Watch
from distsrc.protocols.flood.state import NOT_RECEIVED, words_for
from distsrc.protocols.flood.waves import Floods, Gathering
from distsrc.protocols.reference import ReverseInfection

SPARE_ROUNDS = 1 / 64  # of the radius; flooding that much too far costs less than tighter bounds


class Waves:
    """The quick and frugal way, for a run with no faults."""

    log: Ints

    def __init__(self, floods: Floods, infected: Ints) -> None:
        self.floods, self.infected = floods, infected

    def decide(self, top: int) -> Scores[CenterResult]:
        floods = self.floods
        if floods.suits_one_wave(len(self.infected)):
            gathering, _ = floods.gather(self.infected)
        else:
            bounds = RadiusBounds(floods, self.infected)
            bounds.close_in(slack=int(SPARE_ROUNDS * bounds.lower))
            gathering = bounds.flood_all()
        self.log = floods.logs[-1]
        return verdict(floods.engine, gathering, top)

    def replay(self, watched: Ints, most_watched: int) -> Array:
        waves = self.floods.receipts(self.infected, watched, len(self.log) - 1, most_watched)
        return np.hstack(list(waves))


class OneFlood:
    """All IDs at once, as faults, a quorum, a round limit and the tables need."""

    log: Ints

    def __init__(self, floods: Floods, infected: Ints, conditions: Conditions) -> None:
        self.floods, self.infected, self.conditions = floods, infected, conditions

    def decide(self, top: int) -> Scores[CenterResult]:
        engine, goal = self.floods.engine, self.conditions.goal
        flood, (rounds, stopped, self.log) = self._run()
        ids = flood.tally["ids"]
        claimants = np.flatnonzero(ids >= goal)
        claimants = claimants[engine.may_win(claimants)]
        # IDs past a quorum came in the last round. Counting them would punish a node for more.
        sums = flood.tally["receipt_sum"][claimants] - (ids[claimants] - goal) * np.int64(rounds)
        found = verdict(engine, Gathering(rounds, claimants, sums), top)
        fields = found.fields
        fields["stopped"] = stopped
        if stopped != "decided":
            fields["nearest"] = nearest_nodes(engine, np.flatnonzero(ids), ids[ids > 0], top)
        if self.conditions.node_table:
            scores = np.full(len(ids), None)
            scores[claimants] = sums.tolist()
            fields["nodes"] = node_table(
                engine,
                self.conditions.node_table,
                score=scores.tolist(),
                sent=flood.sent.tolist(),
                received=flood.received.tolist(),
            )
        return found

    def replay(self, watched: Ints, most_watched: int) -> Array:
        watch = Watch(self.floods.shard, watched, len(self.infected))
        self._run(watch, most_watched)
        return watch.receipts

    def _run(self, watch: Watch | None = None, most_watched: int = 0) -> tuple[FaultyFlood, Run]:
        engine, conditions, ids = self.floods.engine, self.conditions, len(self.infected)
        plain = self.floods.cost(words_for(ids), slots=conditions.slots, watched=most_watched * ids)
        engine.require(
            plain + conditions.extra_bytes(words_for(ids)) * engine.largest_shard,
            " (faults, --quorum, --max-rounds, --trace and --nodes flood all IDs at once)",
        )
        flood = FaultyFlood(engine, self.infected, conditions, watch)
        return flood, engine.run(flood, conditions.max_rounds)


class ByNodes:
    """As the reference `Node` class, which meets the faults that the bit rows have no room for."""

    log: Ints

    def __init__(self, floods: Floods, infected: Ints, conditions: Conditions) -> None:
        self.floods, self.infected, self.conditions = floods, infected, conditions

    def decide(self, top: int) -> Scores[CenterResult]:
        engine, infected = self.floods.engine, self.infected
        network, resend, goal, limit, table = self.conditions
        settings = {"observed": len(infected), "need": goal, "resend": resend}
        inputs = [True] * len(infected)
        programs = Programs(engine, ReverseInfection, infected, inputs, network, settings)
        if limit is None:
            limit = network.round_limit
        rounds, stopped, self.log = programs.run(limit)
        self._nodes, claims = programs.nodes, programs.claims
        claimants, sums = np.array([list(claims), list(claims.values())], np.int64)
        found = verdict(engine, Gathering(rounds, claimants, sums), top)
        found.fields |= {"stopped": stopped, "nodes": programs.node_table(table, claims)}
        if stopped != "decided":
            found.fields["nearest"] = programs.nearest(top)
        return found

    def replay(self, watched: Ints, most_watched: int) -> Array:
        ids, nodes = self.infected.tolist(), [self._nodes[local] for local in watched]
        times = [node.receipts.get(id, NOT_RECEIVED) for node in nodes for id in ids]
        return np.array(times, np.int32).reshape(len(nodes), len(ids))


Flooding: TypeAlias = Waves | OneFlood | ByNodes
