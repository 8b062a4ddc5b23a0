"""KONECT's own kinds of edge table: with two sides, and with edges that come and go."""

import re

import numpy as np

from distsrc.files.graphs.named import number_texts
from distsrc.files.input_file import InputFile
from distsrc.files.text.decimals import read_numbers
from distsrc.files.text.rows import Rows
from distsrc.graph.labels import Labels
from distsrc.native.arrays import Bools, Ints
from distsrc.notices import counted

BANNER = re.compile(rb"% *(sym|asym|bip)\b[ \t]*(\w*)")
EVENTS = {"+1", "1", "-1"}


def two_sided(file: InputFile, labels: Labels, ends: Ints) -> tuple[Labels, Ints]:
    """Each side of a bipartite graph is numbered from 1, so one number names two nodes."""
    file.remark("the graph is bipartite, so its sides are labelled L1, L2... and R1, R2...")
    used, ends = np.unique(ends + np.tile([0, len(labels)], len(ends) // 2), return_inverse=True)
    sides, nodes = np.divmod(used, len(labels))
    names = map("{}{}".format, np.where(sides, "R", "L").tolist(), labels.take(nodes))
    labels, nodes = number_texts(list(names))
    return labels, nodes[ends]


def surviving(rows: Rows, tails: Ints, heads: Ints) -> Bools | None:
    """The rows of the edges that remain, if the third column adds (+1) and removes (-1) them."""
    banner = BANNER.match(rows.file.text)
    firsts = set(rows[:100].texts(2))
    if banner and re.search(rb"signed|(?<!un)weighted", banner[2]):  # then -1 is an opinion
        return None
    if not (firsts <= EVENTS and (banner or "+1" in firsts) and b"-" in rows.text):
        return None
    removes = read_numbers(rows, rows.filled(2, cause="expected +1 or -1 in {}"), "event") < 0
    if banner and banner[1] == b"sym":
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    pairs = tails.astype(np.int64) << 32 | heads
    timed = banner and rows.widths.min() > 3
    times = read_numbers(rows, rows.columns(3), "time") if timed else np.zeros(len(rows))
    order = np.lexsort((times, pairs))
    last = np.append(pairs[order][1:] != pairs[order][:-1], True)
    if not removes.any() or (not banner and removes[order][np.roll(last, 1)].any()):
        return None  # in a list that declares nothing, an edge that starts at -1 has a sign
    gone = int(removes[order][last].sum())
    rows.file.remark(f"-1 in the third column removes an edge, and so {counted(gone, 'edge')} went")
    remains = np.zeros(len(rows), bool)
    remains[order[last]] = True
    return remains & ~removes
