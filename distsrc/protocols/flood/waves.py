"""Fault-free floods of any number of IDs, in waves that suit the cache and the memory budget.

Floods of different IDs do not interact, so waves add up to exactly what one flood would give.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from distsrc.engine.rounds import Engine, Run, Status
from distsrc.native.arrays import Array, Ints
from distsrc.protocols.flood.bits import WIDE
from distsrc.protocols.flood.halo import QUEUE_BYTES
from distsrc.protocols.flood.kernels import add_multiple
from distsrc.protocols.flood.protocol import Flood, Watch, Workspace
from distsrc.protocols.flood.state import TALLY, bytes_for, words_for

SHALLOW = 16  # rounds; up to here, the last round is a large part of a flood
SMALLEST_WAVE = 8  # IDs, where even the receipts of a word of them would not fit
UNGATHERED = 2**31 - 1  # as a round
NO_GOAL = 2**31  # more IDs than there can be


class Gathering(NamedTuple):
    """The first round in which some node held every ID of a flood."""

    round: int
    holders: Ints  # the own nodes that did, by local number
    receipt_sums: Ints


class _Traffic:
    """The traffic of some waves, counted as if they were one flood."""

    def __init__(self, nodes: int, rounds: int, several_waves: bool) -> None:
        self.log = np.zeros((rounds + 1, len(Status._fields)), np.int64)
        self.has_sent = np.zeros((rounds // 8 + 1, nodes), np.uint8) if several_waves else None
        self.sends = None if several_waves else np.zeros(nodes, np.int32)

    def add(self, wave: Run) -> None:
        self.log[: len(wave.log)] += wave.log

    def sends_until(self, round: int) -> Ints:
        """In how many of the rounds up to one each node has sent."""
        if self.has_sent is None:
            return self.sends  # type: ignore[return-value]
        self.has_sent[round // 8] &= (1 << round % 8) - 1
        sends = np.zeros(self.has_sent.shape[1], np.int32)
        for bits in self.has_sent[: round // 8 + 1]:
            sends += np.bitwise_count(bits)
        return sends


class Floods:
    """Runs floods on an engine, and keeps the log of their traffic. All of it is collective."""

    def __init__(self, engine: Engine, adds_up: bool = False) -> None:
        self.engine, self._adds_up = engine, adds_up
        self._sends: tuple[Ints, int] = np.zeros(0, np.int32), 0  # in units of so many bytes
        self.shard = engine.shard
        self.logs: list[Ints] = []
        self._space: Workspace | None = None

    def keep(self, log: Ints, sends: Ints, ids: int) -> None:
        """Note a flood's traffic. A message is a set of its IDs, with a bit for each."""
        size, envelopes = -(-ids // 8), log[:, Status._fields.index("envelopes")]
        log[:, Status._fields.index("bytes")] = size * envelopes
        log[:, Status._fields.index("largest_message")] = size * (envelopes > 0)
        if self._adds_up and self.logs:
            total, unit = self._sends
            total = total if len(self.logs) > 1 else total * np.int64(unit)
            add_multiple(total, sends, size)
            sends, size = total, 1
        self._sends = sends, size
        self.logs.append(log)

    def sent_bytes(self) -> Ints:
        """By each own node: in the last flood, or in all if they are added up."""
        sends, unit = self._sends
        sent = np.multiply(sends, self.shard.degrees, dtype=np.int64)
        sent *= unit
        return sent

    def cost(self, words: int, *, slots: int = 1, rounds: int = 0, watched: int = 0) -> int:
        """The bytes that a flood needs on the fullest rank. Waves keep a bit for `rounds`."""
        nodes = self.engine.largest_shard
        watching = 4 * nodes + 4 * watched if watched else 0
        queues = QUEUE_BYTES * self.engine.largest_boundary
        return bytes_for(nodes, words, slots) + queues + watching + (rounds // 8 + 1) * nodes

    def suits_one_wave(self, ids: int) -> bool:
        """Whether to flood some IDs all at once, which needs no bound on the radius."""
        words = words_for(ids)
        return words == 1 or (words == WIDE and self.cost(words) <= self.engine.memory)

    def gather(
        self, origins: Ints, watched: Ints | None = None, rounds: int | None = None
    ) -> tuple[Gathering, Any]:
        """Flood, in one wave, until a node holds every ID. Also give some own nodes' receipts."""
        words, tally = words_for(len(origins)), self._new_tally()
        self.engine.require(self.cost(words))
        watch = None if watched is None else Watch(self.shard, watched, len(origins))
        sends = np.zeros(self.shard.size, np.int32)
        run = self._run(words, tally, origins, rounds, goal=len(origins), watch=watch, sends=sends)
        self.keep(run.log, sends, len(origins))
        return self._gathering(tally, len(origins)), watch and watch.receipts

    def gather_in_waves(
        self, origins: Ints, bound: int, candidates: Ints | None = None
    ) -> Gathering:
        """`gather`, knowing a `bound` on its rounds, and perhaps who could win in the last."""
        words, tally = self._wave_words(len(origins), rounds=bound), self._new_tally()
        if 64 * words >= len(origins):
            return self.gather(origins)[0]
        traffic = _Traffic(self.shard.size, bound, several_waves=True)
        last_round, listening = None, np.inf
        for wave in self._waves(len(origins), 64 * words):
            if wave.start and bound <= SHALLOW and listening > 1:
                candidates = np.flatnonzero(tally["ids"] == wave.start)
            # Nothing is passed on after the last round, so only mail to a possible winner matters.
            if candidates is not None and bound <= SHALLOW:
                if (left := self.engine.total(len(candidates))) < listening / 2:
                    last_round, listening = (bound, self._neighbors_of(candidates, words)), left
                candidates = None
            options = {"has_sent": traffic.has_sent, "last_round": last_round}
            traffic.add(self._run(words, tally, origins[wave], bound, **options))
        gathering = self._gathering(tally, len(origins))
        radius = min(gathering.round, bound)
        self.keep(traffic.log[: radius + 1], traffic.sends_until(radius), len(origins))
        return gathering

    def spread(self, origins: Ints, rounds: int | None = None) -> tuple[Array, bool]:
        """Flood for at most some rounds. Give the own nodes' tally, and whether all went quiet."""
        words, tally = self._wave_words(len(origins)), self._new_tally()
        waves = self._waves(len(origins), 64 * words)
        endings = {self._run(words, tally, origins[wave], rounds).stopped for wave in waves}
        return tally, endings == {"quiet"}

    def receipts(
        self, origins: Ints, watched: Ints, rounds: int, most_watched: int
    ) -> Iterator[Array]:
        """Flood for some rounds. For each wave, give the watched own nodes' receipts of its IDs."""
        words = self._wave_words(len(origins), rounds=rounds, watchers=most_watched)
        size = min(64 * words, len(origins))
        if (
            words == 1
            and self.cost(1, rounds=rounds, watched=most_watched * size) > self.engine.memory
        ):
            size = SMALLEST_WAVE
        traffic = _Traffic(self.shard.size, rounds, several_waves=size < len(origins))
        tally = self._new_tally()
        for wave in self._waves(len(origins), size):
            watch = Watch(self.shard, watched, len(origins[wave]))
            options = {"has_sent": traffic.has_sent, "sends": traffic.sends, "watch": watch}
            traffic.add(self._run(words, tally, origins[wave], rounds, goal=NO_GOAL, **options))
            yield watch.receipts
        self.keep(traffic.log, traffic.sends_until(rounds), len(origins))

    def distances(self, origins: Ints, watched: Ints) -> Array:
        """Flood a few IDs until the watched nodes have them all, and give own ones' receipts."""
        watch = Watch(self.shard, watched, len(origins))
        words, sends = words_for(len(origins)), np.zeros(self.shard.size, np.int32)
        run = self._run(words, self._new_tally(), origins, None, watch=watch, sends=sends)
        self.keep(run.log, sends, len(origins))
        return watch.receipts

    def _new_tally(self) -> Array:
        return np.zeros(self.shard.size, TALLY)

    def _wave_words(self, ids: int, rounds: int = 0, watchers: int = 0) -> int:
        """A wide block a row, or one word if memory is short, or all IDs if that takes less."""
        whole = words_for(ids)
        costs = {
            words: self.cost(
                words,
                rounds=rounds * (words < whole),
                watched=watchers * min(ids, 64 * words if words > 1 else SMALLEST_WAVE),
            )
            for words in (min(whole, WIDE), 1, whole)
        }
        self.engine.require(min(costs.values()))
        if costs[whole] <= min(costs[min(whole, WIDE)], self.engine.memory):
            return whole
        return next(words for words, cost in costs.items() if cost <= self.engine.memory)

    def _waves(self, ids: int, size: int) -> Iterator[slice]:
        starts = range(0, ids, size)
        for number, start in enumerate(starts, 1):
            self.engine.stage = f"wave {number} of {len(starts)}, "
            yield slice(start, start + size)
        self.engine.stage = ""

    def _workspace(self, words: int) -> Workspace:
        if not self._space or self._space.words != words:
            self._space = None  # freed before the next is made
            self._space = Workspace(self.shard, words)
        return self._space

    def _run(
        self, words: int, tally: Array, origins: Ints, rounds: int | None, **options: Any
    ) -> Run:
        ids, local = self.shard.locate(origins)
        options["eligible"] = self.engine.eligible
        return self.engine.run(Flood(self._workspace(words), tally, local, ids, **options), rounds)

    def _neighbors_of(self, nodes: Ints, words: int) -> Array:
        """Which own nodes lie beside some nodes, which call out to them for one round."""
        tally = self._new_tally()
        self.engine.run(Flood(self._workspace(words), tally, nodes, np.zeros_like(nodes)), 1)
        return tally["ids"] > 0

    def _gathering(self, tally: Array, ids: int) -> Gathering:
        complete = np.flatnonzero(tally["ids"] == ids)
        complete = complete[self.engine.may_win(complete)]
        rounds = tally["last_round"][complete]
        first = self.engine.world.reduce(np.array([rounds.min(initial=UNGATHERED)]), "min")[0]
        holders = complete[rounds == first]
        return Gathering(int(first), holders, tally["receipt_sum"][holders])
