"""A study's rows: which are done, which are left, and how saved ones are taken in again."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from distsrc.errors import InputError
from distsrc.result import Record
from distsrc.study.evaluation.plan import Arm, Cell
from distsrc.study.evaluation.trial_file import ADVICE, TrialFile
from distsrc.study.evaluation.trials import OUTCOME


class Task(NamedTuple):
    """One outbreak, and the arms that have yet to meet it."""

    graph: str
    cell: int
    trial: int
    arms: list[int]


class TrialLog:
    """A study's rows, by task and arm. `study` is the fingerprint that each row carries."""

    def __init__(self, graphs: list[str], cells: list[Cell], settings: list[str], study: str):
        self.header = ["graph", *settings, "method", "trial", *OUTCOME, "study"]
        self._graphs, self._cells, self._settings, self._study = graphs, cells, settings, study
        self._rows: dict[tuple[str, int, int, int], Record] = {}

    def tasks(self, trials: int) -> list[Task]:
        """What is left to do, trial by trial, so that a run cut short has a little of each cell."""
        return [
            Task(graph, cell, trial, arms)
            for graph, cell, trial, every in self._all(trials)
            if (arms := [arm for arm in every if (graph, cell, trial, arm) not in self._rows])
        ]

    def rows(self, trials: int) -> list[Record]:
        return [self._rows[(*task[:3], arm)] for task in self._all(trials) for arm in task.arms]

    def enter(self, task: Task, outcomes: Iterable[Iterable[Any]]) -> list[Record]:
        """Make rows of some arms' values for the `OUTCOME` columns."""
        cell, rows = self._cells[task.cell], []
        for arm, outcome in zip(task.arms, outcomes, strict=True):
            values = *self._key(task.graph, cell, cell.arms[arm]), task.trial, *outcome, self._study
            rows.append(Record(zip(self.header, values, strict=True)))
            self._rows[(*task[:3], arm)] = rows[-1]
        return rows

    def resume(self, saved: TrialFile) -> None:
        """Take in the rows that an earlier run saved, if they are of this study."""
        places = {
            tuple("" if value is None else str(value) for value in self._key(graph, cell, arm)): (
                graph,
                cell_number,
                arm_number,
            )
            for graph in self._graphs
            for cell_number, cell in enumerate(self._cells)
            for arm_number, arm in enumerate(cell.arms)
        }
        width = self.header.index("trial")
        for number, row in enumerate(saved.rows, 1):
            trial, *texts, study = row[width:]
            if study != self._study:
                raise InputError(
                    f"{saved.path} holds trials of other graphs, labels, code, settings or seed: "
                    + ADVICE
                )
            try:
                graph, cell, arm = places[tuple(row[:width])]
                kinds = zip(OUTCOME.values(), texts, strict=True)
                outcome = [kind(text) if text else None for kind, text in kinds]
                self.enter(Task(graph, cell, int(trial), [arm]), [outcome])
            except (KeyError, ValueError):
                raise InputError(f"{saved.path}: row {number} is damaged: {ADVICE}") from None

    def _all(self, trials: int) -> Iterable[Task]:
        arms = [list(range(len(cell.arms))) for cell in self._cells]
        return (
            Task(graph, cell, trial, arms[cell])
            for trial in range(trials)
            for graph in self._graphs
            for cell in range(len(arms))
        )

    def _key(self, graph: str, cell: Cell, arm: Arm) -> tuple[Any, ...]:
        return graph, *map((cell.settings | arm.settings).get, self._settings), arm.name
