"""A CSV file that grows a row at a time, and can be taken up again after a kill at any moment."""

import csv
import fcntl
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from distsrc.errors import InputError
from distsrc.files.output import SHIELD, FilePath, table_cell

ADVICE = "name another output, or delete this one to start afresh"


class TrialFile:
    """It is locked while open, and is not changed before the first `append`.

    Attributes
    ----------
    rows
        The whole rows that it held when it was opened.
    """

    def __init__(self, path: FilePath, header: Sequence[str]) -> None:
        if Path(path).suffix.lower() != ".csv":
            raise InputError(f"cannot write {path}: trials are saved in a file named *.csv")
        self.path, self._header = path, _lines([header])
        self.rows: list[list[str]] = []
        with self._complaining():
            self._file = Path(path).open("a+b", buffering=0)  # noqa: SIM115
            try:
                self._lock()
                self._whole: int | None = self._read(len(header))  # bytes, before any torn row
            except BaseException:
                self._file.close()
                raise

    def append(self, rows: Iterable[Iterable[Any]]) -> None:
        data = _lines(rows)
        with self._complaining():
            if self._whole is not None:
                self._file.truncate(self._whole)
                data, self._whole = (data if self._whole else self._header + data), None
            while data:
                data = data[self._file.write(data) :]

    def close(self) -> None:
        with self._complaining(), self._file:
            os.fsync(self._file.fileno())
            if not os.fstat(self._file.fileno()).st_size:
                Path(self.path).unlink()

    def _lock(self) -> None:
        with suppress(OSError):  # some cluster file systems have no locks
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is writing to {self.path}") from None

    def _read(self, width: int) -> int:
        self._file.seek(0)
        start = self._file.read(len(self._header))
        if start != self._header:
            if self._header.startswith(start):
                return 0
            raise InputError(f"{self.path} exists, and has not this study's columns: {ADVICE}")

        lines = self._file.read().split(b"\n")[:-1]
        reader = csv.reader((line.decode(errors="replace") + "\n" for line in lines), strict=True)
        whole = 0
        with suppress(csv.Error):
            for row in takewhile(lambda row: len(row) == width, reader):
                self.rows.append([SHIELD.sub("", cell) for cell in row])
                whole = reader.line_num
        if reader.line_num < len(lines):  # only the last row can have been torn
            raise InputError(f"{self.path}, line {whole + 2}: this row is damaged: {ADVICE}")
        return len(start) + sum(map(len, lines[:whole])) + whole

    @contextmanager
    def _complaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror or error}") from None


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = "".join(",".join(map(table_cell, row)) + "\n" for row in rows)
    return text.encode(errors="backslashreplace")
