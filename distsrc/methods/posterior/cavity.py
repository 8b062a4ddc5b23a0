"""The SIR cavity equations of Lokhov, Mézard, Ohta and Zdeborová (2014).

For a given source they give each node's chance of being infected or recovered in each slot,
exactly on a tree. An arc from k to i holds three chances, all reckoned as if i could not infect:

    caught    k has been infected
    armed     k is infected, and has not yet passed the infection to i
    passed    k has passed it

The paper keeps 1 - caught and 1 - passed, in which the small chances far from the source are lost
to rounding.
"""

import math

import numpy as np

from distsrc.native.arrays import Floats, Ints
from distsrc.native.compiled import inline, kernel
from distsrc.observations.states import INFECTED, RECOVERED

BEST_TIME = -1
FLOOR = 1e-250  # the chance given to the impossible, which also keeps subnormal numbers away
GAIN = 1e-10  # a score that rises by less has stopped rising


@kernel
def score_source(
    indptr: Ints,
    indices: Ints,
    reverse: Ints,
    states: Ints,
    hops: Ints,
    infect: float,
    recover: float,
    steps: int,
) -> tuple[float, int]:
    """The log of the product of all nodes' marginals, and the slot that it is for.

    `hops` are from the source. The slot is `steps`, or else the best: the search goes on until
    every marked node can have been reached, and the score has not risen for a while.
    """
    caught, armed, passed = np.zeros(len(indices)), np.zeros(len(indices)), np.zeros(len(indices))
    reached, ill = np.zeros(len(states)), np.zeros(len(states))
    before = np.empty(len(states) + 1)
    reach = 0
    for node, state in enumerate(states):
        reach = max(reach, hops[node] if state else 0)
        if hops[node] == 0:
            reached[node] = ill[node] = 1
            for arc in range(indptr[node], indptr[node + 1]):
                caught[arc] = armed[arc] = 1

    best, best_slot, slot = _log_product(states, reached, ill), 0, 0
    while slot < (max(reach, best_slot) * 1.125 + 2 if steps == BEST_TIME else steps):
        slot += 1
        for arc in range(len(indices)):  # `passed` is held by the receiver, at the reverse arc
            passed[arc] += infect * armed[np.uint64(reverse[arc])]
        for node in range(len(states)):
            if hops[node] > slot:
                continue
            # Each arc is left out in turn, by joining the arcs before it to those after it.
            first, degree = np.uint64(indptr[node]), indptr[node + 1] - indptr[node]
            every = after = 0.0
            for place in range(degree):
                before[place], every = every, _either(every, passed[first + np.uint64(place)])
            for back in range(degree):
                offset = np.uint64(degree - 1 - back)
                out = first + offset
                new = _flushed(_either(before[offset], after) - caught[out])
                armed[out] = _flushed((1 - infect) * (1 - recover) * armed[out] + new)
                caught[out] += new
                after = _either(after, passed[out])
            new = _flushed(every - reached[node])
            ill[node] = _flushed((1 - recover) * ill[node] + new)
            reached[node] += new
        if slot == steps or (steps == BEST_TIME and slot >= reach):
            score = _log_product(states, reached, ill)
            if score > best + GAIN or slot == steps:
                best, best_slot = score, slot
    return best, best_slot


@inline
def _log_product(states: Ints, reached: Floats, ill: Floats) -> float:
    """A logarithm costs as much as a node's whole update, so take one only near underflow."""
    total, product = 0.0, 1.0
    for node, state in enumerate(states):
        if state == INFECTED:
            chance = ill[node]
        else:
            chance = (reached[node] if state == RECOVERED else 1) - ill[node]
        product *= max(chance, FLOOR)
        if product < 1e-50:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inline
def _either(one: float, other: float) -> float:
    return other + one * (1 - other)


@inline
def _flushed(chance: float) -> float:
    return chance if chance > FLOOR else 0.0
