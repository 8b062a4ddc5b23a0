"""Numbers as people write them. One column follows one convention, which any cell may reveal."""

import re
import unicodedata
from contextlib import suppress

import numpy as np

from distsrc.errors import InputError
from distsrc.files.input_file import Blame, InputFile
from distsrc.files.text.rows import Rows, lengths_of
from distsrc.files.text.scanning import copy_cells
from distsrc.native.arrays import Floats, Ints

MAX_DIGITS = 40

_NUMBER = r"[+-]?(?:(?:[1-9]\d{0,2}(?:[G ']\d{3})+|\d+)(?:D\d*)?|D\d+)(?:[eE][+-]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.replace("G", ",").replace("D", r"\."))
_WITH_COMMA = re.compile(_NUMBER.replace("G", ".").replace("D", ","))
_FROM_POINT = str.maketrans("", "", ", '")
_FROM_COMMA = str.maketrans(",", ".", ". '")


def is_number(text: str) -> bool:
    text = _tidy(text)
    return bool(_WITH_POINT.fullmatch(text) or _WITH_COMMA.fullmatch(text))


def read_numbers(rows: Rows, cells: Ints, what: str) -> Floats:
    """The finite values of some cells, none of them empty."""
    if (values := _plain_numbers(rows, cells)) is not None:
        return values

    def blame(at: int, cause: str) -> InputError:
        return rows.cell_error(cells[at], f"the {what} {{}} {cause}")

    return parse_numbers(rows.strings(cells), rows.file, rows.separator, blame)


def parse_numbers(texts: list[str], file: InputFile, separator: str, blame: Blame) -> Floats:
    """The finite values of some texts. `blame(place, cause)` makes the error for one."""
    joined = "".join(texts)
    with suppress(ValueError):
        if "_" not in joined and not (separator == ";" and "." in joined):
            values = np.fromiter(map(float, texts), np.float64, len(texts))
            if np.isfinite(values).all():
                return values
    values = _local_numbers(list(map(_tidy, texts)), file, separator, blame)
    if not (finite := np.isfinite(values)).all():
        raise blame(int(finite.argmin()), "is not a finite number")
    return values


def _plain_numbers(rows: Rows, cells: Ints) -> Floats | None:
    integers, other = rows.integers(cells)
    if other < 0:
        return integers.astype(np.float64)
    if (width := int(lengths_of(cells).max())) > MAX_DIGITS:
        return None
    padded = np.zeros(len(cells) * width, np.uint8)
    copy_cells(rows.array, cells, np.arange(len(cells)) * width, padded)
    # Semicolons come with decimal commas, and there 1.234 may be a thousand and more.
    doubtful = rows.separator == ";" and ord(".") in padded
    if rows.separator == ";" and not doubtful:
        padded[padded == ord(",")] = ord(".")
    with suppress(ValueError), np.errstate(over="ignore"):
        if ord("_") not in padded:  # Python would read 1_0 as 10
            values = padded.view(f"S{width}").astype(np.float64)
            if np.isfinite(values).all() and not (doubtful and (values % 1).any()):
                return values
    return None


def _local_numbers(texts: list[str], file: InputFile, separator: str, blame: Blame) -> Floats:
    readings, misfits = [], []
    for pattern, translation in (_WITH_POINT, _FROM_POINT), (_WITH_COMMA, _FROM_COMMA):
        misfit = next((at for at, text in enumerate(texts) if not pattern.fullmatch(text)), None)
        if misfit is None:
            readings.append(np.array([float(text.translate(translation)) for text in texts]))
        else:
            misfits.append(misfit)
    if not readings:
        mixed = is_number(texts[max(misfits)])
        cause = "has another decimal mark than those above it" if mixed else "is not a number"
        raise blame(max(misfits), cause)
    if len(readings) == 1 or not (differ := readings[0] != readings[1]).any():
        return readings[0]

    unclear = int(differ.argmax())
    if separator != ";":
        raise blame(
            unclear,
            "is ambiguous, as its mark may be for decimals or for thousands; "
            "write it with a decimal point, or with no mark",
        )
    if "," in texts[unclear]:
        return readings[1]
    file.remark(f"the point in {texts[unclear]} was read as a decimal point")
    return readings[0]


def _tidy(text: str) -> str:
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").strip()
