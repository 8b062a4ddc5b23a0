"""A file that is being read: its unpacked bytes, its text, and what to tell the user of it."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import TypeAlias

from distsrc.errors import InputError
from distsrc.notices import notice

FilePath: TypeAlias = str | os.PathLike[str]
Blame: TypeAlias = Callable[[int, str], InputError]  # from a value's place, and its fault

MIB = 2**20
HEAD = 2**16  # the bytes that a guess may look at
FREE_UNPACKING = 128 * MIB
MAX_PACKING_RATIO = 200
MAX_SHEET_BYTES = 1024 * MIB
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # the first that fits is right
COMPRESSIONS = {
    ".gz": ("gzip", rb"\x1f\x8b"),
    ".bz2": ("bz2", rb"BZh\d(1AY&SY|\x17rE8P\x90)"),
    ".xz": ("lzma", rb"\xfd7zXZ\0"),
}


class InputFile:
    """A file's contents, with the name to blame and the remarks that will make one notice."""

    def __init__(self, path: FilePath, raw: bytes) -> None:
        self.path = os.fspath(path)
        self.suffix = inner_suffix(path)
        self.raw = raw
        self.is_workbook = raw.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0"))  # zip, or OLE
        self.remarks: list[str] = []
        self.advice = ""  # what to add to any error

    @cached_property
    def text(self) -> bytes:
        """The contents as UTF-8. A workbook becomes the CSV of its first sheet."""
        if self.is_workbook:
            return self._sheet()
        text = self.raw if self.raw.isascii() else self._recoded()
        if text is None or b"\0" in text:
            raise self.error(
                "this is not text in UTF-8, UTF-16 or Windows-1252; "
                "unpack it if it is an archive, or save it as UTF-8",
                self.line_at(text.index(b"\0"), text) if text else None,
            )
        return text

    def _sheet(self) -> bytes:
        from distsrc.files.workbooks import workbook_as_csv

        try:
            text, name = workbook_as_csv(self.raw, _unpacking_limit(len(self.raw), MAX_SHEET_BYTES))
        except InputError as error:
            raise self.error(str(error)) from None
        if name is not None:
            self.remark(f"only the sheet {name!r} was read")
            self.advice = f" (in the sheet {name!r}, the only one that was read)"
        return text

    def _recoded(self) -> bytes | None:
        from charset_normalizer import from_bytes

        # Labels are not prose, so the library may judge what decodes, but not what looks likely.
        best = from_bytes(
            self.raw, steps=1, chunk_size=1, threshold=1e9, cp_isolation=ENCODINGS,
            preemptive_behaviour=False, enable_fallback=False,
        ).best()  # fmt: skip
        if best is None:
            return None
        if best.encoding == "cp1252":
            self.remark("read as Windows-1252 (if labels look wrong, save the file as UTF-8)")
        return str(best).encode()

    def line_at(self, place: int, text: bytes | None = None) -> int:
        """The line that holds a byte of the text."""
        before = (text or self.text)[:place]
        return 1 + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")

    def error(self, cause: str, line: int | None = None) -> InputError:
        where = self.path if line is None else f"{self.path}, line {line}"
        return InputError(f"{where}: {cause}{self.advice}")

    def remark(self, message: str) -> None:
        self.remarks.append(message)


@contextmanager
def reading(path: FilePath, limit: int) -> Iterator[InputFile]:
    """Load a file of at most `limit` bytes. If the block succeeds, give its remarks as a notice."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(path).__name__}")
    try:
        file = InputFile(path, _unpacked(path, _load(path, limit), limit))
        yield file
    except MemoryError:
        raise InputError(f"{path}: too large for this machine's memory") from None
    if file.remarks:
        notice(f"{path}: {'; '.join(file.remarks)}")


def inner_suffix(path: FilePath) -> str:
    """The extension that names the format: `.csv` for `Edges.CSV.gz`."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix


def shown(text: str) -> str:
    """Some of a file's text, short and quoted for a message."""
    return repr(text if len(text) <= 100 else text[:100] + "…")


def _load(path: FilePath, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            if size := os.fstat(file.fileno()).st_size:
                if size <= limit:
                    return file.read()
            elif Path(path).is_char_device():
                return b""  # a terminal or a device may never end
            elif len(piped := _read_past(file, limit)) <= limit:
                return piped
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    raise InputError(f"{path}: larger than the limit of {limit // MIB:,} MiB")


def _unpacked(path: FilePath, data: bytes, limit: int) -> bytes:
    module = next((name for name, magic in COMPRESSIONS.values() if re.match(magic, data)), None)
    if module is None:
        return data
    from lzma import LZMAError

    limit = _unpacking_limit(len(data), limit)
    try:
        with import_module(module).open(BytesIO(data)) as stream:
            data = _read_past(stream, limit)
    except (OSError, EOFError, LZMAError, zlib.error) as error:
        raise InputError(f"{path}: the archive is truncated or damaged ({error})") from None
    if len(data) > limit:
        raise InputError(f"{path}: unpacks to more than the limit of {limit // MIB:,} MiB")
    return data


def _unpacking_limit(packed: int, limit: int) -> int:
    return min(limit, FREE_UNPACKING + MAX_PACKING_RATIO * packed)


def _read_past(stream: BufferedIOBase, limit: int) -> bytes:
    """Read to the end, or to just past a limit."""
    data = BytesIO()
    while data.tell() <= limit and (block := stream.read(MIB)):
        data.write(block)
    return data.getvalue()
