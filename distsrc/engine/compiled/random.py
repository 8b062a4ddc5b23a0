"""A declared node's generator: a hash of the seed, of the node's number and of a counter."""

import math
from typing import Any

from numba import types

from distsrc.engine.compiled.primitives import fail, real, whole
from distsrc.native.arrays import Array
from distsrc.native.compiled import kernel
from distsrc.native.hashing import mix
from distsrc.native.structs import Struct, members_of

STREAM = 7


@kernel
def key_for(seed: int) -> int:
    return mix(seed, STREAM)


@kernel
def _hash(key: int, number: int, count: int) -> int:
    return mix(mix(key, number), count) & (2**63 - 1)


class Random:
    """The methods mean what those of `random.Random` do."""

    def __init__(self, fields: tuple[Array, int, int]) -> None:
        self._count, self._key, self._number = fields

    def random(self) -> float:
        return (self._bits() >> 10) * 2.0**-53

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        if stop is None:
            return self._below(whole(start))
        first, stride = whole(start), whole(step)
        return first + stride * self._below(len(range(first, whole(stop), stride)))

    def randint(self, a: int, b: int) -> int:
        return whole(a) + self._below(whole(b) - whole(a) + 1)

    def uniform(self, a: float, b: float) -> float:
        return real(a) + (real(b) - real(a)) * self.random()

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        radius = math.sqrt(-2 * math.log(1 - self.random()))
        return real(mu) + real(sigma) * radius * math.cos(2 * math.pi * self.random())

    def expovariate(self, lambd: float = 1.0) -> float:
        if lambd == 0:
            fail(ZeroDivisionError, "the rate is 0", 0)
        return -math.log(1 - self.random()) / real(lambd)

    def choice(self, sequence: Any) -> Any:
        if len(sequence) == 0:
            fail(IndexError, "cannot choose from an empty sequence", 0)
        return sequence[self._below(len(sequence))]

    def sample(self, population: Any, k: int) -> list[Any]:
        pool, count = list(population), whole(k)
        if not 0 <= count <= len(pool):
            fail(ValueError, "cannot draw a sample of {} from this population", k)
        for place in range(count):
            other = place + self._below(len(pool) - place)
            pool[place], pool[other] = pool[other], pool[place]
        return pool[:count]

    def shuffle(self, sequence: Any) -> None:
        for last in range(len(sequence) - 1, 0, -1):
            other = self._below(last + 1)
            sequence[last], sequence[other] = sequence[other], sequence[last]

    def _below(self, count: int) -> int:
        if count < 1:
            fail(ValueError, "cannot draw from an empty range", 0)
        if count <= 2**23:  # a product is quicker than a remainder, and here as even
            return (self._bits() >> 23) * count >> 40
        return self._bits() % count

    def _bits(self) -> int:
        self._count[0] += 1
        return _hash(self._key, self._number, whole(self._count[0]))


RANDOM = Struct(
    "Random",
    members_of(Random),
    _count=types.CPointer(types.int64),
    _key=types.int64,
    _number=types.int64,
)
