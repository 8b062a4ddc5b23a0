"""Labels that look the same to a person, though a program has spelled them differently."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from unicodedata import normalize

import numpy as np

from distsrc.graph.labels import MISSING, TextLabels

_SAVETXT = re.compile(r"-?\d\.\d{18}e\+(0\d|1[0-4])")  # how NumPy saves any number
RESPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda text: normalize("NFC", text).replace("\xa0", " "),
    partial(normalize, "NFD"),  # an accent may be part of its letter, or follow it
    partial(re.compile(r"\A(-?\d{1,15})\.0{1,2}\Z").sub, r"\1"),  # 7.0, from a column with gaps
    lambda text: f"{float(text):.17g}" if _SAVETXT.fullmatch(text) else text,
)
MAX_SUSPECTS = 1000
MAX_TYPED = 20_000  # labels; more than this were not typed by hand, with slips of case

_ODD_BYTES = rb"\xc2\xa0", rb"\xcc", rb"\.0"  # a no-break space, a loose accent, a needless point


def doubts_about(labels: TextLabels) -> list[str]:
    """Remarks on labels that are kept as written, though they look like slips."""
    doubts = []
    if twins := _find_twins(labels):
        doubts.append("{!a} and {!a} look alike, but are two nodes".format(*twins))
    letters = labels.text - ord("0") > 9
    if len(labels) >= 10 and 0 < np.count_nonzero(letters) < 20:
        strays = np.unique(np.searchsorted(labels.offsets, np.flatnonzero(letters), "right") - 1)
        if len(strays) <= 2:
            listed = " and ".join(map(repr, labels.take(strays)))
            doubts.append(f"every label is a number but {listed}, which counts as a node too")
    return doubts


def _find_twins(labels: TextLabels) -> tuple[str, str] | None:
    """Two labels that are probably meant to be one node."""
    found = (islice(re.finditer(odd, labels.text.data), MAX_SUSPECTS) for odd in _ODD_BYTES)
    places = [match.start() for matches in found for match in matches]
    for text in labels.take(np.searchsorted(labels.offsets, places, "right") - 1):
        for other in (respell(text) for respell in RESPELLINGS):
            if other != text and labels.find([other])[0] != MISSING:
                return text, other
    seen: dict[str, str] = {}
    for text in labels if len(labels) <= MAX_TYPED else ():
        other = seen.setdefault(normalize("NFKC", text).casefold().rstrip("."), text)
        if other != text:
            return other, text
    return None
