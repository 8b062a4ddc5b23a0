"""Making sure, before any work, that what is written replaces nothing that is read."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from distsrc.errors import InputError


def refuse_overwriting(inputs: Iterable[Any], outputs: Iterable[Any]) -> None:
    """No output may replace an input, or another output. Entries that are not paths are ignored."""
    taken = {Path(path).resolve() for path in _paths(inputs) if os.path.isfile(path)}  # noqa: PTH113
    for path in _paths(outputs):
        if Path(path).resolve() in taken:
            raise InputError(f"{path} is named twice, and writing it would lose its contents")
        taken.add(Path(path).resolve())


def _paths(entries: Iterable[Any]) -> list[Any]:
    return [entry for entry in entries if isinstance(entry, str | os.PathLike)]
