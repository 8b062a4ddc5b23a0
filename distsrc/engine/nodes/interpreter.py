"""A shard's per-node programs, as one protocol on the engine's round loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from numbers import Integral, Real
from traceback import format_exception
from typing import Any, Generic, TypeVar

import numpy as np

from distsrc.engine.network.network import Network
from distsrc.engine.nodes.mail import Mail
from distsrc.engine.nodes.node import Inbox, Node
from distsrc.engine.nodes.payloads import decode, encode
from distsrc.engine.records import Table, Wanted, nearest_nodes, node_table
from distsrc.engine.rounds import Engine, Run, Status
from distsrc.errors import NodeError, check_count
from distsrc.graph.labels import Label
from distsrc.native.arrays import Array, Ints
from distsrc.result import Record, Standings

Program = TypeVar("Program", bound=Node)
FAILURES = (Exception, SystemExit)
BYTES_PER_COPY = 80  # of a message on its way to an inbox, without its payload


class Programs(Generic[Program]):
    """An instance of a `Node` subclass for each own node. `inputs` go to the nodes `holders`.

    Attributes
    ----------
    nodes
        The instances, by local number.
    claims, progress
        The score that a node claimed, and the IDs that it last reported, by local number.
    """

    record_bytes = 1

    def __init__(
        self,
        engine: Engine,
        program: type[Program],
        holders: Ints,
        inputs: Sequence[Any],
        network: Network,
        settings: Mapping[str, Any],
    ) -> None:
        self.engine, self.shard = engine, engine.shard
        self.settings = Record(settings)
        self.mail = Mail(engine.graph, self.shard, network)
        self.pack, self.unpack = self.mail.halo.pack, self.mail.halo.unpack
        self.nodes: list[Program] = []
        self.round = self.most_ids = 0
        self.claims: dict[int, float] = {}
        self.progress: dict[int, int] = {}
        self._timers: defaultdict[int, set[int]] = defaultdict(set)
        self._crash_rounds = self.mail.crash_rounds.data
        self._program = program
        self._failure: tuple[int, BaseException] | None = None  # the first node's that raised
        places, own = self.shard.locate(holders)
        self._inputs = {
            local: deepcopy(inputs[place])
            for place, local in zip(places.tolist(), own.tolist(), strict=True)
        }

    def run(self, max_rounds: int | None) -> Run:
        """Step the programs on the engine. Collective."""
        run = self.engine.run(self, max_rounds)
        if run.stopped == "failed":
            self._raise_failure()
        return run

    def start(self) -> Status:
        # A node starts as soon as it is made, so Python gives later ones room for that state.
        program, mail, input_of = self._program, self.mail, self._inputs.get
        no_addresses: dict[Label, int] = {}
        for local, label in enumerate(mail.labels[: self.shard.size].flat):
            try:
                node = program()
                node.label, node.input = label, input_of(local)
                node._host, node._mail, node._local_number = self, mail, local
                node._link_addresses = no_addresses
                node.start()
            except FAILURES as error:
                self._fail(local, error)
                break
            self.nodes.append(node)
        return self._status()

    def send(self, round: int) -> None:
        self.round = round
        self._sending, self._active, copies = self.mail.collect(round)
        # Nodes that pass on all that they hear fill the host long before any round limit.
        if (size := BYTES_PER_COPY * copies) > self.engine.memory:
            self.engine.require(size, f" (round {round} has {copies:,} messages)")

    def step(self, round: int) -> Status:
        id_messages, envelopes, dropped = self.mail.dispatch(self._sending, round)
        receivers, inboxes = self.mail.deliver(round)
        self._call(receivers, inboxes)
        if timed := self._timers.pop(round, None):
            woken = sorted(timed.difference(receivers))
            self._call(woken, ([] for _ in woken))
        return self._status(self._active, id_messages, envelopes, dropped)

    def _call(self, receivers: list[int], inboxes: Iterable[Inbox]) -> None:
        nodes = self.nodes
        for local, inbox in zip(receivers, inboxes):  # noqa: B905 (a keyword slows each round)
            try:
                nodes[local].receive(inbox)
            except FAILURES as error:
                self._fail(local, error)
                break

    def _status(self, active: int = 0, ids: int = 0, envelopes: int = 0, lost: int = 0) -> Status:
        busy = bool(self.mail.addresses or self.mail.in_flight or self._timers)
        counts = active, ids, envelopes, lost, self.most_ids, envelopes
        return Status(bool(self.claims), busy, True, bool(self._failure), *counts)

    def _fail(self, local: int, error: BaseException) -> None:
        if not self._failure or local < self._failure[0]:
            self._failure = local, error

    def _raise_failure(self) -> None:
        """Raise on every rank the failure of the lowest node, if there is one. Collective.

        Aborting the job from one rank would leave its exit status to a race in the launcher.
        """
        ours = cause = None
        if self._failure:
            local, cause = self._failure
            label, what = self.mail.labels[local], f"{type(cause).__name__}: {cause}"
            message = f"node {label!r} failed in round {self.round}: {what}"
            texts = message, "".join(format_exception(cause))
            ours = [int(self.shard.nodes[local]), *(encode(text) for text in texts)]
        if first := min(filter(None, self.engine.world.gather(ours)), default=None):
            error = NodeError(decode(first[1]))
            if first == ours:
                raise error from cause
            error.add_note(decode(first[2]))
            raise error

    def set_timer(self, local: int, after: int) -> None:
        if type(after) is not int or after < 1:
            after = check_count("the rounds until a node wakes", after)
        if self.round + after < self._crash_rounds[local]:
            self._timers[self.round + after].add(local)

    def hear_claim(self, local: int, score: float) -> None:
        if not (isinstance(score, Real) and math.isfinite(score)):
            raise ValueError(f"a claim's score must be a finite number, not {score!r}")
        score = int(score) if isinstance(score, Integral) and abs(score) < 2**63 else float(score)
        if self.engine.may_win(local):
            self.claims[local] = min(score, self.claims.get(local, score))

    def hear_progress(self, local: int, ids: int) -> None:
        if type(ids) is not int or not 0 <= ids < 2**63:
            ids = check_count("ids", ids, 0)
        self.progress[local] = ids
        if ids > self.most_ids:
            self.most_ids = ids

    def may_win(self, local: int) -> bool:
        return bool(self.engine.may_win(local))

    def number_of(self, local: int) -> int:
        return int(self.shard.nodes[local])

    def seed_of(self, local: int) -> str:
        return f"{self.mail.network.seed} {self.shard.nodes[local]}"

    def ask(self, question: Callable[[Program], Any]) -> list[Any]:
        """Each own node's answer, once the run is over. Collective."""
        answers = []
        for node in self.nodes:
            try:
                answers.append(question(node))
            except FAILURES as error:
                self._fail(node._local_number, error)
                break
        self._raise_failure()
        return answers

    def elect(self, scores: Mapping[int, float], top: int) -> Standings:
        """Rank own nodes' scores with all other shards', lowest first. Collective."""
        (fractional,) = self.engine.world.any([float in map(type, scores.values())])
        values: Array = np.array(list(scores.values()), float if fractional else np.int64)
        return self.engine.elect(np.array(list(scores), np.int64), values, top)

    def nearest(self, top: int) -> list[tuple[Label, int]]:
        """The nodes that reported the most IDs, and how many. Collective."""
        holders, ids = np.array([list(self.progress), list(self.progress.values())], np.int64)
        return nearest_nodes(self.engine, holders[ids > 0], ids[ids > 0], top)

    def node_table(self, wanted: Wanted, scores: Mapping[int, float]) -> Table | None:
        """Each node's score and envelopes, if they are wanted. Collective."""
        if not wanted:
            return None
        shard, sent = self.shard, np.zeros(self.engine.graph.node_count, np.int64)
        sent[shard.nodes] = self.mail.sent
        return node_table(
            self.engine,
            wanted,
            score=[scores.get(local) for local in range(shard.size)],
            sent=self.engine.world.reduce(sent, "sum")[shard.nodes[: shard.size]].tolist(),
            received=self.mail.received[: shard.size].tolist(),
        )
