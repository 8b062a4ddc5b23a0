"""Whether the columns that were taken for an edge's ends are the ones that hold the nodes.

The two ends of the edges draw on one set of nodes, and seldom name the same one in a row. A
bipartite graph's do not, so a choice is refused only where other columns fit far better.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import gcd
from statistics import median_low

from distsrc.files.graphs.edges.headings import DATE, NO_NODES, likely_ends, sure_ends
from distsrc.files.text.decimals import is_number
from distsrc.files.text.rows import MAX_COLUMNS, Rows, plain_heading
from distsrc.files.text.spellings import CODES, shape, stem

LOOK = 2000  # rows
OVERLAP = 0.25  # the share of their labels that two columns of one set have in common, at least
BY_CHANCE = 8  # self-loops that two unrelated columns would have; to find none is then no accident

Texts = list[str]

_UNIX_TIME = re.compile(r"1\d{9}(?:\d{3}|\.\d+)?")


def check_ends(rows: Rows, header: list[str], ends: tuple[int, int], taken: set[int]) -> None:
    """Refuse a table whose nodes may be in other columns than `ends` and the values `taken`."""
    rows = rows[:LOOK]
    width = min(int(rows.widths.max()), MAX_COLUMNS)
    unfit = {at for at, name in enumerate(header) if name and plain_heading(name) in NO_NODES}
    others = sorted(set(range(width)) - {*ends, *taken, *unfit})
    if sure_ends(header):
        doubt = _doubt_period(rows, header, ends) if len(others) > 1 else None
    elif others or header:
        columns = {place: rows.texts(place) for place in (*ends, *others)}
        doubt = next(_doubts(columns, header, ends), None)
    else:
        return
    if doubt:
        raise rows.error(
            0,
            f"{doubt}; if columns {ends[0] + 1} and {ends[1] + 1} do hold each edge's ends, say "
            f"--columns {ends[0] + 1},{ends[1] + 1}. The first row is {rows.shown(0)}",
        )


def _doubt_period(rows: Rows, header: list[str], ends: tuple[int, int]) -> str | None:
    """`from` and `to` may be when a contact began and ended."""
    starts, stops = (rows[:50].texts(end) for end in ends)
    earlier = any(max(pair) < min(ends) for pair in likely_ends(header))
    if _are_dates(starts + stops) or (
        earlier
        and all(text.isdecimal() and len(text) < 20 for text in starts + stops)
        and all(int(start) <= int(stop) for start, stop in zip(starts, stops, strict=True))
    ):
        names = " and ".join(repr(header[end]) for end in ends)
        return f"{names} may be times, in which case name the nodes' columns with --columns A,B"
    return None


def _doubts(columns: dict[int, Texts], header: list[str], ends: tuple[int, int]) -> Iterator[str]:
    tails, heads = (columns[end] for end in ends)
    for place in sorted(columns.keys() - set(ends)):
        other = columns[place]
        if _is_one_of_several(columns, header, ends, place):
            yield f"column {place + 1} seems to hold nodes too; give each contact its own row"
        for kept, dropped in ends, ends[::-1]:
            if _fits_better(columns[kept], columns[dropped], other, kept < dropped < place):
                first, second = sorted((kept + 1, place + 1))
                yield (
                    f"columns {first} and {second} look more like one set of nodes, and "
                    f"--columns {first},{second} reads those"
                )
        if not likely_ends(header) and _is_adjacency(tails, heads, other):
            yield (
                f"column {place + 1} seems to hold nodes too, as in an adjacency list, which "
                "--format adjlist reads if it has no header"
            )
    if header and _holds_lists(tails, heads):
        yield f"cells of column {ends[1] + 1} seem to list several nodes; give each its own row"


def _fits_better(kept: Texts, dropped: Texts, other: Texts, between: bool) -> bool:
    """Whether `kept` fits `other` far better than `dropped`, which may lie `between` them."""
    before, after = _overlap(kept, dropped), _overlap(kept, other)
    if _self_loops(kept, other) > len(kept) // 100 or _are_dates(other):
        return False
    if _are_dates(dropped) or (_ascends(dropped) and all(map(_UNIX_TIME.fullmatch, dropped))):
        return before == 0 and (after > 0 or _typical(kept) == _typical(other))
    if between and len(_labels(dropped)) == 1 and not is_number(dropped[0]):  # as in `A pp B`
        return after > 0 or (not _are_numbers(other) and _typical(kept) == _typical(other))
    if not _are_numbers(other):
        return after > 4 * before

    # Small whole weights overlap with the nodes by chance, so it takes more than that.
    if after >= OVERLAP and after > 4 * before and _is_clock(dropped, kept):
        return True
    worse = after > 4 * before or _self_loops(kept, dropped) > 1
    return worse and after >= OVERLAP and _chance_loops(kept, other) > BY_CHANCE


def _is_clock(times: Texts, nodes: Texts) -> bool:
    """Whether some numbers rise in steps, or far above the nodes', as ids would not."""
    if len(set(times)) < 2 or not _ascends(times):
        return False
    if not all(time.isdecimal() for time in times):
        return True
    values = sorted(set(map(int, times)))
    steps = [later - earlier for earlier, later in pairwise(values)]
    above = all(len(node) < len(times[0]) for node in nodes) and median_low(steps) >= 5
    above &= 2 * len(values) > len(times)  # a node would have several rows
    return gcd(*values) >= 10 or (len(steps) > 1 and (gcd(*steps) >= 10 or above))


def _is_adjacency(tails: Texts, heads: Texts, other: Texts) -> bool:
    """Whether each node has one row, in which `other` is a second neighbour."""
    if len(set(tails)) < len(tails) or len(tails) < 2 or not (extras := _labels(other)):
        return False
    if "" in other:  # rows of several lengths
        return all(map(str.isdecimal, [*extras, tails[0]])) or not extras.isdisjoint(
            [*tails, *heads]
        )
    arcs = {*zip(tails, heads, strict=True), *zip(tails, other, strict=True)}
    if len(arcs) == 2 * len(tails) and all((head, tail) in arcs for tail, head in arcs):
        return True
    return not _are_numbers(other) and _overlap([*tails, *heads], other) >= OVERLAP


def _is_one_of_several(
    columns: dict[int, Texts], header: list[str], ends: tuple[int, int], place: int
) -> bool:
    """Whether headings like `contact1` and `contact2` are those of a case's several contacts."""
    if max(*ends, place) >= len(header) or len({stem(header[end]) for end in ends}) > 1:
        return False
    return stem(header[place]) == stem(header[ends[0]]) or (
        place < min(ends) and "" in columns[max(ends)]
    )


def _holds_lists(tails: Texts, heads: Texts) -> bool:
    """Whether cells like `b, c` stand beside single labels."""
    lists = [re.split(r" *[,;|] *", head) for head in heads if re.search("[,;|]", head)]
    if not lists or re.search("[,;|]", "".join(tails)):
        return False
    stems = set(map(stem, tails))
    return 2 * sum(not stems.isdisjoint(map(stem, parts)) for parts in lists) > len(lists)


def _labels(texts: Texts) -> set[str]:
    return set(texts) - {"", *CODES}


def _overlap(one: Texts, other: Texts) -> float:
    ours, theirs = _labels(one), _labels(other)
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _self_loops(tails: Texts, heads: Texts) -> int:
    pairs = zip(tails, heads, strict=True)
    return sum(tail == head != "" and tail not in CODES for tail, head in pairs)


def _chance_loops(tails: Texts, heads: Texts) -> float:
    """The self-loops to expect if the columns were shuffled."""
    counts = Counter(heads)
    return sum(counts[tail] for tail in tails if tail) / len(tails)


def _typical(texts: Texts) -> str:
    return Counter(map(shape, texts[:50])).most_common(1)[0][0]


def _are_dates(texts: Texts) -> bool:
    return bool(labels := _labels(texts[:50])) and all(map(DATE.match, labels))


def _are_numbers(texts: Texts) -> bool:
    return all(map(is_number, _labels(texts[:50])))


def _ascends(texts: Texts) -> bool:
    if not all(re.fullmatch(r"\d{1,18}(\.\d+)?", text) for text in texts):
        return False
    return all(earlier <= later for earlier, later in pairwise(map(float, texts)))
