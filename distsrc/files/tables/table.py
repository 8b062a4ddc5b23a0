"""A table's cells, and what each of its columns is taken for."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from distsrc.errors import InputError
from distsrc.files.input_file import InputFile, shown
from distsrc.files.output import SHIELD
from distsrc.files.tables.headings import HEADINGS, words_of
from distsrc.files.text.decimals import is_number, parse_numbers
from distsrc.files.text.rows import find_column, plain_heading
from distsrc.files.text.spellings import EMPTY_WORDS, NO_CODE, given_codes, missing_option
from distsrc.native.arrays import Bools, Floats, Ints
from distsrc.notices import counted

Column: TypeAlias = str | int | None  # as a user names one: a heading, a number from 1, or "none"
Row: TypeAlias = tuple[str, ...]

SAMPLE = 50  # the cells of a column that a guess looks at

_ROW_NAMES = re.compile(r"|X|#|Unnamed: 0|\.\.\.1|index")


@dataclass
class Table:
    """The rows below the header.

    Attributes
    ----------
    places
        The column of each role, such as `"time"`, or `None` if the user says that there is none.
    options
        The reader's keywords, checked.
    left_aside
        Evidence that the file holds, and that is not passed on.
    """

    file: InputFile
    separator: str
    header: list[str]
    rows: list[Row]
    lines: Ints
    options: dict[str, Any] = field(default_factory=dict)
    places: dict[str, int | None] = field(default_factory=dict)
    left_aside: list[str] = field(default_factory=list)

    @cached_property
    def width(self) -> int:
        """The most cells in a row."""
        return max(map(len, self.rows), default=0)

    @cached_property
    def _shielded(self) -> bool:
        return bool(re.search(rb"'[-=+@\t\r']", self.file.text))

    @property
    def missing(self) -> list[str]:
        return given_codes(self.options.get("missing"))

    @cached_property
    def _empty(self) -> set[str]:
        codes = (re.sub(r"(?<=\d)\.0+$", "", code) for code in self.missing if code != NO_CODE)
        zeros = "", ".0", ".00", ",0", ",00"
        return EMPTY_WORDS | {code + ending for code in codes for ending in zeros}

    def keep(self, chosen: Bools) -> None:
        if not chosen.all():
            self.rows, self.lines = list(compress(self.rows, chosen.tolist())), self.lines[chosen]

    def set_aside(self, count: int | np.integer[Any], noun: str, which: str) -> None:
        if count:
            self.left_aside.append(f"{counted(int(count), noun)} {which}")

    def leave(self, what: str, columns: Sequence[int]) -> None:
        self.left_aside += [f"the {what} in {self.title(at)}" for at in columns]

    def remark_unused(self, sequel: str = "") -> None:
        if unused := [self.header[at] for at in self.spare() if self.header[at]]:
            self.file.remark(f"unused: {shown(', '.join(unused))}{sequel}")

    def cells(self, at: int, rows: int | None = None) -> list[str]:
        """A column as written, but for the apostrophes that keep a spreadsheet from running it."""
        try:
            cells = list(map(itemgetter(at), self.rows[:rows]))
        except IndexError:
            cells = [row[at] if at < len(row) else "" for row in self.rows[:rows]]
        return [SHIELD.sub("", cell) for cell in cells] if self._shielded else cells

    def texts(self, at: int) -> list[str]:
        """A column's values, which are empty wherever the cell says that it has none."""
        texts = list(map(str.strip, self.cells(at)))
        if (empty := self._empty).isdisjoint(texts):
            return texts
        return ["" if text in empty else text for text in texts]

    def sample(self, at: int) -> list[str]:
        """The first values of a column."""
        texts = (row[at].strip() for row in self.rows if at < len(row))
        return list(islice((text for text in texts if text and text not in self._empty), SAMPLE))

    @property
    def first_filled(self) -> int:
        """Where the table starts, as a sheet may have an empty margin."""
        rows = self.rows[:SAMPLE]
        return min((at for row in rows for at, cell in enumerate(row) if cell.strip()), default=0)

    def filled(self, at: int) -> Bools:
        return np.array(list(map(bool, self.texts(at))), bool)

    def counts_rows(self, at: int) -> bool:
        cells = self.cells(at, SAMPLE)
        return any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))

    def holds_row_names(self, at: int) -> bool:
        """Whether this is the column that R and pandas put in front."""
        return bool(_ROW_NAMES.fullmatch(self.header[at])) and self.counts_rows(at)

    def has_numbers(self, at: int) -> bool:
        return any(map(is_number, self.sample(at)))

    def numbers(self, texts: list[str], what: str) -> Floats:
        """The value of each row's text, and NaN for an empty one."""
        rows = filled_rows(texts)
        values = np.full(len(texts), np.nan)
        values[rows] = parse_numbers(
            list(filter(None, texts)),
            self.file,
            self.separator,
            lambda at, cause: self.value_error(rows[at], what, texts[rows[at]], cause),
        )
        return values

    def check_code(self, row: int | None, what: str, text: str, value: float, rest: Floats) -> None:
        """Refuse a value like 9999 that is the only one below 0, or lies far from the rest."""
        rest = rest[rest != value]
        if NO_CODE in self.missing or not len(rest) or 0 < value < rest.min():
            return
        if value < 0 <= rest.min() or np.abs(rest - value).min() > np.ptp(rest):
            code, real = (missing_option(*self.missing, last) for last in (text, NO_CODE))
            raise self.value_error(row, what, text, f"may be a code; give {code}, or else {real}")

    def find(self, role: str, column: Column) -> int | None:
        """The column that the user names for a role."""
        if (name := str(column)).casefold() == "none" and name not in self.header:
            return None
        if self.header.count(name) == 1:  # even a number, such as a day's
            at = self.header.index(name)
        else:
            at = find_column(self.file, self.header, name, len(self.header) or self.width)
        if at in self.places.values():
            raise self.file.error(f"--{role}-column {name} names a column that has another use")
        return at

    def headed(self, role: str) -> int | None:
        """The spare column that has the best of a role's own headings."""
        plain = {at: plain_heading(self.header[at]) for at in self.spare()}
        best = next((heading for heading in HEADINGS[role] if heading in plain.values()), None)
        if len(found := [at for at in plain if plain[at] == best]) > 1:
            raise self.file.error(
                f"two columns are called {self.title(found[0])}; "
                f"give the number of one with --{role}-column"
            )
        return found[0] if found else None

    def spare(self, words: Collection[str] | None = None) -> list[int]:
        """The columns that have no role yet, or those of them with one of some words."""
        spare = [at for at in range(len(self.header)) if at not in self.places.values()]
        return [at for at in spare if words is None or not self.words(at).isdisjoint(words)]

    def words(self, at: int | None) -> set[str]:
        return words_of(self.header[at]) if self.header and at is not None else set()

    def title(self, at: int) -> str:
        return shown(self.header[at]) if self.header and self.header[at] else f"column {at + 1}"

    def error(self, row: int, cause: str) -> InputError:
        """Blame a row, whose text takes the place of `{row}`."""
        text = shown(self.separator.join(self.rows[row]))
        return self.file.error(cause.replace("{row}", text), int(self.lines[row]))

    def value_error(self, row: int | None, what: str, text: str, cause: str) -> InputError:
        if cause.startswith(("is not a", "is neither")):
            cause += "; if it stands for an empty cell, give it with --missing"
        line = None if row is None else int(self.lines[row])
        return self.file.error(f"the {what} {shown(text)} {cause}", line)

    def refuse(self, faulty: Bools, cause: str) -> None:
        if faulty.any():
            raise self.error(int(faulty.argmax()), cause)

    def unclear(self, role: str, columns: Sequence[int], otherwise: str = "") -> InputError:
        listed = " or ".join(map(self.title, columns[:6]))
        return self.file.error(
            f"the {role}s may be in {listed}; name the column with --{role}-column{otherwise}"
        )


def filled_rows(texts: list[str]) -> Ints:
    return np.arange(len(texts)) if all(texts) else np.flatnonzero(list(map(bool, texts)))
