"""Labels that may not be what they seem: codes for no node, and one name spelled in two ways."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from shlex import quote
from unicodedata import normalize

import numpy as np

from distsrc.graph.labels import MISSING, PLAIN_INTEGER, IntegerLabels, Labels, TextLabels
from distsrc.native.arrays import Ints


def in_any_case(words: Iterable[str]) -> set[str]:
    return {spell(word) for word in words for spell in (str, str.capitalize, str.title, str.upper)}


# How programs say "empty", and how people say "not known".
EMPTY_WORDS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N"}
EMPTY_WORDS |= {"None", "none", "NONE", ".", "-", "--", "–", "—"}
_NOT_KNOWN = "?", "unknown", "missing", "not known", "not recorded", "not available"
WORDS = sorted(EMPTY_WORDS | in_any_case(_NOT_KNOWN))
TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)  # heads the last row of a sheet
NO_CODE = "none"  # as a value of `--missing`
CODES = (*WORDS, "-1", "-1.0", "-9", "-99", "-999", "-9999")
# Numbers that people and programs write for "none" or "never".
NUMBER_CODE = re.compile(r"(-[19]|-?9{2,}|-?8{3,}|32767|65535|2147483647|10{6,}|1e\+?\d+)([.,]0+)?")

_FLOAT = re.compile(r"-?(?:0|[1-9]\d{0,14})\.0+|-?\d(?:\.\d+)?e\+(?:0\d|1[0-4])|\dE\+0[5-9]")
_ROUNDED = re.compile(rb"\d[.,]\d+E\+\d\d")  # how a spreadsheet saves a long id
_THOUSANDS = re.compile(rb"[,. '](?<=\d.)\d{3}")
RESPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda text: normalize("NFC", text).replace("\xa0", " "),
    partial(normalize, "NFD"),  # an accent may be part of its letter, or follow it
    lambda text: text if _ungrouped(text) != text else _as_whole(text) or text,
)
MAX_SUSPECTS = 1000
MAX_TYPED = 20_000  # labels; more than this were not typed by hand, with slips of case

_ODD_BYTES = rb"\xc2\xa0", rb"\xcc", rb"\.0"  # a no-break space, a loose accent, a needless point


def given_codes(missing: object) -> list[str]:
    """The codes that `--missing` lists."""
    codes = missing if isinstance(missing, list | tuple | set) else str(missing).split(",")
    return [] if missing is None else [str(code).strip() for code in codes]


def missing_option(*codes: str) -> str:
    """`--missing` as a user would type it."""
    return f"--missing {quote(','.join(codes))}"


def has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def stem(text: str) -> str:
    """What numbered labels have in common: `case0` for `case17`."""
    return re.sub(r"\d+", "0", text)


def shape(text: str) -> str:
    """`Aaa-00` for `Bob-17`."""
    return "".join(
        "A" if mark.isupper() else "a" if mark.isalpha() else "0" if mark.isdecimal() else mark
        for mark in text
    )


def is_doubtful(labels: Labels) -> bool:
    """Whether a reader might take some label for a code or a slip."""
    checks = codes_among, strays_among, whole_numbers
    return any(check(labels) for check in checks) or bool(find_slip(labels, lookalikes(labels)))


def codes_among(labels: Labels) -> list[str]:
    """The labels that often mean no node. A negative number among others is no code."""
    codes = []
    for code, node in zip(CODES, labels.find(CODES).tolist(), strict=True):
        if node != MISSING:
            near = labels.take(np.arange(max(node - 1, 0), min(node + 2, len(labels))))
            if code in WORDS or all(text in CODES or text[0] != "-" for text in map(str, near)):
                codes.append(code)
    if isinstance(labels, IntegerLabels) and len(labels) > 4:
        top = labels.values[-4:].tolist()
        while top[1:] and re.fullmatch("9{3,}|8{3,}", str(top[-1])):
            top.pop()
        codes += [str(code) for code in labels.values[-4:][len(top) :] if code > 5 * top[-1]]
    return codes


def strays_among(labels: Labels) -> list[str]:
    """The one or two labels that are no whole numbers, where all the others are."""
    if not isinstance(labels, TextLabels) or len(labels) < 6:
        return []
    letters = labels.text - ord("0") > 9
    if np.count_nonzero(letters) > 100:
        return []
    texts = labels.take(np.unique(_owners(labels, np.flatnonzero(letters))))
    strays = [text for text in texts if not PLAIN_INTEGER.fullmatch(text)]
    return strays if len(strays) <= 2 else []


def whole_numbers(labels: Labels) -> list[str]:
    """The labels as integers, if all are, though some are spelled like `2.0` or `1e+05`."""
    if not isinstance(labels, TextLabels) or _as_whole(labels[0]) is None:
        return []
    if None in map(_as_whole, labels.take(np.arange(0, len(labels), 1 + len(labels) // 100))):
        return []
    numbers = [number for number in map(_as_whole, labels) if number]
    return numbers if len(numbers) == len(labels) else []


def find_slip(labels: Labels, alike: tuple[str, str] | None) -> tuple[str, str] | None:
    """A label that is most likely not as it was meant, and why. `alike` are its `lookalikes`."""
    if not isinstance(labels, TextLabels):
        return None
    if b"E+" in (text := labels.text.tobytes()) and (rounded := _ROUNDED.search(text)):
        label = labels[_owners(labels, [rounded.start()])[0]]
        return label, f"{label!a} looks like a long id that a spreadsheet has rounded"
    found = (islice(re.finditer(odd, text), MAX_SUSPECTS) for odd in _ODD_BYTES)
    suspects = [*chain(*found), *islice(_THOUSANDS.finditer(text, 0, 2**18), MAX_SUSPECTS)]
    for label in labels.take(_owners(labels, [suspect.start() for suspect in suspects])):
        for other in (respell(label) for respell in (*RESPELLINGS, _ungrouped)):
            if other != label and labels.find([other])[0] != MISSING:
                return label, f"{label!a} and {other!a} look like one node"
    if alike:
        stems = Counter(map(stem, labels))
        label, other = sorted(alike, key=lambda label: stems[stem(label)])
        if 4 * stems[stem(label)] <= stems[stem(other)]:  # as for p7, among P1 to P9
            return label, f"{label!a} and {other!a} look like one node"
    return None


def lookalikes(labels: Labels) -> tuple[str, str] | None:
    """Two labels that differ only in case, or by a full stop."""
    seen: dict[str, str] = {}
    for text in labels if isinstance(labels, TextLabels) and len(labels) <= MAX_TYPED else ():
        other = seen.setdefault(normalize("NFKC", text).casefold().rstrip("."), text)
        if other != text:
            return other, text
    return None


def _ungrouped(text: str) -> str:
    """`1001` for `1,001`, as one column of a spreadsheet may be formatted."""
    return re.sub(r"\D", "", text) if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", text) else text


def _as_whole(text: str) -> str | None:
    if _FLOAT.fullmatch(text):
        return str(int(float(text))) if float(text).is_integer() else None
    return text if PLAIN_INTEGER.fullmatch(text) else None


def _owners(labels: TextLabels, places: Ints | list[int]) -> Ints:
    """The labels that hold some bytes of their text."""
    return np.searchsorted(labels.offsets, places, "right") - 1
