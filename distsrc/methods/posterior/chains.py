"""Metropolis chains over the SIR histories that end in a snapshot.

Time counts back from the snapshot, which is slot 0. A history gives each node the slot in which
its infection `began` (1 if never), and the `last` in which it could infect (0 if it still can).
Its probability is a product of local factors, so a change to one node costs only its degree:

    1 - infect     for each try that failed, outside the slot in which its target was infected
    1 - escape     for each infection, where all that slot's tries fail with probability `escape`
    1 - recover    for each slot that a node survived, and `recover` for each recovery

A source is a node that no neighbour could have infected. To cross from one explanation to another,
a chain may hold several, each of which multiplies its weight by `prior`. Only histories with a
single source are counted, and among those that factor cancels.

The chains run side by side, a lane each. The loops over lanes vectorise because records have a
fixed size, hold only 32-bit floats, and are read before any `if`.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from distsrc.native.arrays import Array, Floats, Ints
from distsrc.native.compiled import inline, kernel
from distsrc.native.hashing import mix, uniform
from distsrc.observations.states import HEALTHY, INFECTED

Lanes: TypeAlias = Any  # a record of one of the types below
Single: TypeAlias = Any  # a 32-bit float

CHAINS = 64
COUNT_EVERY = 4  # sweeps
SINGLE_SHARE = 0.3  # the prior is steered so that this share of the chains have one source
ZERO, ONE = np.float32(0), np.float32(1)

HISTORY = np.dtype([(name, np.float32, CHAINS) for name in ("began", "last", "escape")], align=True)
_MOVE = np.dtype(
    [
        (name, np.float32, CHAINS)
        for name in ("began", "last", "escape", "old_escape", "odds", "failures", "unseen")
    ],
    align=True,
)


@kernel
def run_chains(
    indptr: Ints,
    inuniformss: Ints,
    states: Ints,
    outside: Ints,
    move_rates: Floats,
    histories: Array,
    infect: float,
    recover: float,
    oldest: int,
    dated: bool,
    sweeps: int,
    uniforms: Array,
    key: int,
) -> Ints:
    """How often each node was the source, after a third of the sweeps were spent settling.

    `outside` counts a node's susceptible neighbours that the graph leaves out, and `move_rates`
    has its probability of a move in each sweep. No node is brought in earlier than slot `-oldest`,
    which if `dated` is known to be the source's. `uniforms` are random, and read from anywhere.
    """
    move = np.zeros(1, _MOVE)
    seen = 0
    for node, state in enumerate(states):
        seen += state != HEALTHY and state != INFECTED
        for lane in range(CHAINS):
            move[0].unseen[lane] += state == HEALTHY and histories[node].began[lane] <= 0
    visits = np.zeros(len(states), np.int64)
    escape, prior = np.float32(1 - infect), infect / 100
    per_failure, per_slot = math.log1p(-infect), math.log1p(-recover)
    stride, entry_odds = int(1 / infect) + 1, recover / (1 - recover) * oldest
    for sweep in range(sweeps):
        sweep_key = mix(key, sweep)
        for node in range(len(states)):
            bits = mix(sweep_key, node)
            if sweep and uniform(bits) >= move_rates[node]:
                continue
            bits, own, new = mix(bits, 0), histories[node], move[0]
            if states[node] == HEALTHY and bits & 7 < 3:
                _toggle(own, new, bits >> 3, oldest, entry_odds, seen)
            elif not _shift(own, new, bits, states[node] == INFECTED, stride) and sweep:
                continue

            for lane in range(CHAINS):
                new.failures[lane], new.escape[lane], new.old_escape[lane] = ZERO, ONE, ONE
            for arc in range(indptr[node], indptr[node + 1]):
                _weigh(own, new, histories[inuniformss[arc]], escape, np.float32(prior))
            if not sweep:  # the first only fills in `escape`
                for lane in range(CHAINS):
                    own.escape[lane] = new.old_escape[lane]
                continue
            logs = np.float32(per_failure), np.float32(per_slot + outside[node] * per_failure)
            start = np.uint64(bits >> 48) % np.uint64(len(uniforms) - CHAINS)
            if _decide(own, new, logs[0], logs[1], escape, np.float32(prior), uniforms, start):
                for arc in range(indptr[node], indptr[node + 1]):
                    _inform(own, new, histories[inuniformss[arc]], escape)
            _adopt(own, new)

        if sweep % COUNT_EVERY == COUNT_EVERY - 1:
            single = _count(histories, escape, -oldest if dated else 1, 3 * sweep > sweeps, visits)
            steer = math.exp((single / CHAINS - SINGLE_SHARE) * min(100 / sweeps, 2))
            prior = min(max(prior * steer, 1e-12), infect / 4)
    return visits


@inline
def _shift(own: Lanes, new: Lanes, bits: int, ill: bool, stride: int) -> bool:
    """Propose to move the infection, the recovery or both, and say if any chain can."""
    size = 1 + (bits >> 3 & 1) * ((bits >> 5 & 0xFFFF) * stride >> 16)
    step = np.float32(size if bits >> 4 & 1 else -size)
    early = step if ill or bits & 7 < 7 else ZERO
    late = ZERO if ill or bits & 7 < 5 else step
    shortest = ZERO if ill else ONE
    possible = False
    for lane in range(CHAINS):
        began, last = own.began[lane] + early, own.last[lane] + late
        valid = (own.began[lane] <= ZERO) & (last <= ZERO) & (began + shortest <= last)
        new.began[lane], new.last[lane], new.odds[lane] = began, last, ONE if valid else ZERO
        possible |= valid
    return possible


@inline
def _toggle(own: Lanes, new: Lanes, bits: int, oldest: int, entry_odds: float, seen: int) -> None:
    """Propose that a susceptible node has recovered unseen, or the reverse.

    If `seen` recoveries are known, the share that get reported has a flat prior.
    """
    age = 1 + ((bits & 0xFFFFF) * oldest >> 20)
    began, last = np.float32(-age), np.float32(1 - age + ((bits >> 20 & 0xFFFFF) * age >> 20))
    others = np.float32(seen + 1 if seen else 0)
    for lane in range(CHAINS):
        enters = own.began[lane] > ZERO
        slots = -began if enters else -own.began[lane]
        unseen = new.unseen[lane] + (ONE if enters else ZERO)
        odds = np.float32(entry_odds) * slots * unseen / (unseen + others)
        new.began[lane], new.last[lane] = began if enters else ONE, last if enters else ZERO
        new.odds[lane] = odds if enters else ONE / odds if slots <= np.float32(oldest) else ZERO


@inline
def _weigh(own: Lanes, new: Lanes, other: Lanes, escape: Single, prior: Single) -> None:
    """Take account of one edge."""
    for lane in range(CHAINS):
        began, last = other.began[lane], other.last[lane]
        new.failures[lane] += (
            _failures(new.began[lane], new.last[lane], began)
            - _failures(own.began[lane], own.last[lane], began)
            + _failures(began, last, new.began[lane])
            - _failures(began, last, own.began[lane])
        )
        new.escape[lane] *= _try(began, last, new.began[lane], escape)
        new.old_escape[lane] *= _try(began, last, own.began[lane], escape)
        theirs = _caught(_escape_after(own, new, other, lane, escape), escape, prior)
        new.odds[lane] *= theirs / _caught(other.escape[lane], escape, prior)


@inline
def _decide(
    own: Lanes,
    new: Lanes,
    per_failure: Single,
    per_slot: Single,
    escape: Single,
    prior: Single,
    uniforms: Array,
    start: np.uint64,
) -> bool:
    """Put back the chains that refuse the move, and say if any took it."""
    taken = False
    for lane in range(CHAINS):
        began, last = new.began[lane], new.last[lane]
        old_began, old_last = own.began[lane], own.last[lane]
        escaped, old_escaped = new.escape[lane], new.old_escape[lane]
        longer = _larger(ZERO, last - began) - _larger(ZERO, old_last - old_began)
        odds = new.odds[lane] * _exp(new.failures[lane] * per_failure + longer * per_slot)
        odds *= ONE if began > ZERO else _caught(escaped, escape, prior)
        old_odds = ONE if old_began > ZERO else _caught(old_escaped, escape, prior)
        takes = uniforms[start + np.uint64(lane)] * old_odds < odds
        new.began[lane], new.last[lane] = began if takes else old_began, last if takes else old_last
        new.escape[lane] = escaped if takes else old_escaped
        taken |= takes
    return taken


@inline
def _inform(own: Lanes, new: Lanes, other: Lanes, escape: Single) -> None:
    for lane in range(CHAINS):
        other.escape[lane] = _escape_after(own, new, other, lane, escape)


@inline
def _adopt(own: Lanes, new: Lanes) -> None:
    """`escape` was counted afresh, so the rounding of its updates does not build up."""
    for lane in range(CHAINS):
        was_in, is_in = own.began[lane] <= ZERO, new.began[lane] <= ZERO
        new.unseen[lane] += (ONE if is_in else ZERO) - (ONE if was_in else ZERO)
        own.began[lane], own.last[lane] = new.began[lane], new.last[lane]
        own.escape[lane] = new.escape[lane]


@inline
def _count(histories: Array, escape: Single, start: int, settled: bool, visits: Ints) -> int:
    """How many chains have one source. It gets a visit, if it began at `start` or that is 1."""
    sources, latest = np.zeros(CHAINS, np.int32), np.zeros(CHAINS, np.int32)
    for node in range(len(histories)):
        own = histories[node]
        for lane in range(CHAINS):
            source = (own.began[lane] <= ZERO) & (_caught(own.escape[lane], escape, ZERO) == ZERO)
            sources[lane] += source
            latest[lane] = max(latest[lane], node * source)
    single = 0
    for lane in range(CHAINS):
        if sources[lane] == 1:
            single += 1
            on_time = start == 1 or histories[latest[lane]].began[lane] == start
            visits[latest[lane]] += settled and on_time
    return single


@inline
def _failures(began: Single, last: Single, target_began: Single) -> Single:
    before = target_began - ONE
    return _larger(ZERO, (last if last < before else before) - began)


@inline
def _try(began: Single, last: Single, target_began: Single, escape: Single) -> Single:
    return escape if (began < target_began) & (target_began <= last) else ONE


@inline
def _escape_after(own: Lanes, new: Lanes, other: Lanes, lane: int, escape: Single) -> Single:
    gained = _try(new.began[lane], new.last[lane], other.began[lane], escape)
    lost = _try(own.began[lane], own.last[lane], other.began[lane], ONE / escape)
    return other.escape[lane] * gained * lost


@inline
def _caught(escaped: Single, escape: Single, prior: Single) -> Single:
    """An infection's factor. `escaped` is near 1 for a source, and else at most `escape`."""
    return prior if escaped + escaped > ONE + escape else ONE - escaped


@inline
def _exp(power: Single) -> Single:
    """A Padé approximant, squared ten times: unlike the library's, it vectorises."""
    small = -_larger(np.float32(-80), -_larger(np.float32(-80), power)) * np.float32(2**-11)
    value = (ONE + small) / (ONE - small)
    for _ in range(10):
        value *= value
    return value


@inline
def _larger(one: Single, other: Single) -> Single:
    return one if one > other else other
