"""Files of trials that another version of distsrc wrote. They are reported, but never extended.

Its methods may have given other answers, and its columns may have been others.
"""

import csv
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from distsrc.errors import InputError
from distsrc.files.output import SHIELD, FilePath
from distsrc.result import Record
from distsrc.study.evaluation.fingerprint import Fingerprint
from distsrc.study.evaluation.plan import Arm, Plan
from distsrc.study.evaluation.settings import METHOD_SETTINGS, SETTINGS, parse_value
from distsrc.study.evaluation.trial_file import ADVICE
from distsrc.study.evaluation.trials import OUTCOME
from distsrc.version import __version__


def finished_rows(
    path: FilePath, plan: Plan, fingerprint: Fingerprint, trials: int
) -> list[Record]:
    """The rows of the first `trials` trials. There are none if the file is no other version's."""
    if not (rows := _read(path)):
        return []
    saved = Plan(plan.spread, plan.protocols)
    for row in (row for row in rows if row.trial == 0):
        settings = {name: row[name] for name in row if name in SETTINGS and row[name] is not None}
        own = {name: settings.pop(name) for name in list(settings) if name in METHOD_SETTINGS}
        saved.add(settings, [Arm(row.method, own)])
    theirs = rows[0].study.split("-")[:2]
    if theirs != fingerprint.parts(saved.cells)[: len(theirs)] or not plan.asks_for(saved):
        raise InputError(
            f"{path} holds trials of other graphs, methods, settings or seed: {ADVICE}"
        )

    counts = Counter(row.trial for row in rows)
    whole = sum(count == counts[0] for count in counts.values())
    if whole < trials:
        raise InputError(
            f"{path} was written by another version of distsrc, so it cannot be extended: "
            f"report it with --trials {whole}, or {ADVICE}"
        )
    return [row for row in rows if row.trial < trials]


def _read(path: FilePath) -> list[Record]:
    """Anything that is not such a file is left to `TrialFile`, which says what is wrong with it."""
    rows: list[Record] = []
    with (
        suppress(OSError, ValueError, csv.Error),
        Path(path).open(encoding="utf-8", newline="") as file,
    ):
        for texts in csv.DictReader(file):
            study = texts.get("study") or ""
            if not study.startswith("s") or study.endswith(f"-{__version__}") or None in texts:
                break
            row = Record({name: _value(name, SHIELD.sub("", text)) for name, text in texts.items()})
            rows.append(Record(row, **{name: None for name in OUTCOME if name not in row}))
    return rows if rows and {"graph", "method", "trial"} <= rows[0].keys() else []


def _value(name: str, text: str) -> Any:
    if not text:
        return None
    return (
        parse_value(name, text)
        if name in SETTINGS
        else (OUTCOME | {"trial": int}).get(name, str)(text)
    )
