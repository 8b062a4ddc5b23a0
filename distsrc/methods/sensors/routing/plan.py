"""Many candidates' trees, as one list of merges in which a common subtree appears once."""

from typing import NamedTuple

import numpy as np

from distsrc.native.arrays import Array

# Subtrees are numbered: first the sensors, each alone, and then the outcome of each merge in turn.
# A length runs from the node where the merge happens down to the top of that subtree.
MERGE = np.dtype([("left", "u4"), ("right", "u4"), ("left_length", "f8"), ("right_length", "f8")])
ROOT = np.dtype([("subtree", "u4"), ("length", "f8")], align=True)


class Plan(NamedTuple):
    """Any sum over a tree can be had by going through `merges` once, and reading off `roots`."""

    merges: Array
    roots: Array  # one for each candidate
