"""A scaling study's pictures, each with a panel for every method."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from distsrc.notices import counted
from distsrc.plot.style import COLORS, GREY, legend_below, picture, plain, plain_ticks
from distsrc.result import Record

Rows: TypeAlias = Sequence[Record]
Axes: TypeAlias = Any

PHASES = {"partition": COLORS[5], "compute": COLORS[0], "exchange": COLORS[1], "wait": COLORS[4]}
OVERSUBSCRIBED = "more ranks than cores"
LINEAR_RANGE = 8  # of the rank counts; a wider one is drawn on logarithmic axes
_MEASURED = {"color": COLORS[0], "marker": "o"}
_GUIDE = {"color": GREY, "linewidth": 1.0, "zorder": 1}


def draw_all(rows: Rows, folder: Path, format: str) -> list[Path]:
    methods: dict[str, list[Record]] = {}
    for row in rows:
        methods.setdefault(row.method, []).append(row)
    paths = [folder / f"{name}.{format}" for name in PICTURES]
    for path, draw in zip(paths, PICTURES.values(), strict=True):
        with picture(path, columns=len(methods)) as (figure, grid):
            legend: dict[str, Any] = {}
            for axes, ours in zip(grid[0], methods.values(), strict=True):
                draw(axes, ours)
                axes.set(title=_title(ours), xlabel="ranks")
                artists, names = axes.get_legend_handles_labels()
                legend.update(zip(names, artists, strict=True))
            if legend:
                legend_below(figure, legend, columns=3 * len(methods))
    return paths


def _time(axes: Axes, rows: Rows) -> None:
    """A whisker runs up to the slowest repeat."""
    fair = [row for row in rows if not row.oversubscribed]
    axes.plot(*_columns(fair, "ranks", "solve"), **_MEASURED, label="quickest repeat")
    if crowded := [row for row in rows if row.oversubscribed]:
        hollow = _MEASURED | {"linestyle": "", "markerfacecolor": "white", "zorder": 3}
        axes.plot(*_columns(crowded, "ranks", "solve"), **hollow, label=OVERSUBSCRIBED)
    ranks, solve, slowest = _columns(rows, "ranks", "solve", "slowest_solve")
    axes.vlines(ranks, solve, slowest, color=COLORS[0], linewidth=1.0)
    _one_process(axes, rows, ranks)
    _rank_axis(axes, rows)
    axes.set(ylabel="seconds to solve", ylim=(0, None))


def _speedup(axes: Axes, rows: Rows) -> None:
    timed = [row for row in rows if row.speedup is not None]
    alone = rows[0].one_process
    base = 1 if alone else rows[0].ranks
    ranks, speedup = _columns(timed, "ranks", "speedup")
    axes.plot(ranks, speedup, **_MEASURED, label="measured")
    axes.plot(ranks, ranks / base, "--", **_GUIDE, label="ideal")
    _rank_axis(axes, timed or rows)
    _mention_left_out(axes, rows)
    if axes.get_xscale() == "log":
        axes.set_yscale("log", base=2)
        plain_ticks(axes.yaxis)
    else:
        axes.set_ylim(0, 1.08 * max([1, *speedup, *ranks / base]))
    axes.set_ylabel(f"speed-up over {'one process' if base == 1 else f'{base} ranks'}")
    if alone and rows[0].scaling == "strong":
        axes.text(0.03, 0.93, f"best one process: {alone:.3g} s", transform=axes.transAxes)


def _efficiency(axes: Axes, rows: Rows) -> None:
    timed = [row for row in rows if row.efficiency is not None]
    ranks, efficiency = _columns(timed, "ranks", "efficiency")
    axes.plot(ranks, 100 * efficiency, **_MEASURED, label="measured")
    axes.axhline(100, linestyle="--", **_GUIDE, label="ideal")
    _rank_axis(axes, timed or rows)
    _mention_left_out(axes, rows)
    top = 110 * efficiency.max(initial=1)
    axes.set(ylabel=f"{rows[0].scaling} efficiency (%)", ylim=(0, top))


def _time_split(axes: Axes, rows: Rows) -> None:
    places, bottom = np.arange(len(rows)), np.zeros(len(rows))
    for (phase, color), seconds in zip(PHASES.items(), _columns(rows, *PHASES), strict=True):
        axes.bar(places, seconds, 0.65, bottom, color=color, label=phase)
        bottom = bottom + seconds
    if crowded := [place for place, row in enumerate(rows) if row.oversubscribed]:
        veil = {"facecolor": "#FFFFFF66", "edgecolor": "#444444", "hatch": "////", "linewidth": 0}
        axes.bar(crowded, bottom[crowded], 0.65, **veil, label=OVERSUBSCRIBED)
    _one_process(axes, rows, places)
    axes.set_xticks(places, [f"{row.ranks:,}" for row in rows])
    axes.set(ylabel="seconds on the mean rank", ylim=(0, 1.05 * max(axes.dataLim.y1, 1e-6)))
    axes.grid(axis="x", visible=False)


def _bytes(axes: Axes, rows: Rows) -> None:
    ranks, sent = _columns(rows, "ranks", "bytes")
    axes.plot(ranks, sent, **_MEASURED, label="all ranks")
    axes.plot(ranks, sent / ranks, color=COLORS[1], marker="s", label="mean rank")
    _rank_axis(axes, rows)
    plain_ticks(axes.yaxis)
    axes.set_ylabel("bytes sent between ranks")


PICTURES: dict[str, Callable[[Axes, Rows], None]] = {
    "time": _time,
    "speedup": _speedup,
    "efficiency": _efficiency,
    "time-split": _time_split,
    "bytes": _bytes,
}


def _one_process(axes: Axes, rows: Rows, places: Any) -> None:
    (alone,) = _columns(rows, "one_process")
    if not np.isnan(alone).all():
        axes.plot(places, alone, ":_", color="black", linewidth=1.0, label="best one process")


def _mention_left_out(axes: Axes, rows: Rows) -> None:
    if crowded := [f"{row.ranks:,}" for row in rows if row.oversubscribed]:
        note = f"not shown: {', '.join(crowded)}\n({OVERSUBSCRIBED})"
        axes.text(0.98, 0.03, note, transform=axes.transAxes, ha="right", color=GREY, size=7)


def _rank_axis(axes: Axes, rows: Rows) -> None:
    ranks = [row.ranks for row in rows]
    if ranks[-1] > LINEAR_RANGE * ranks[0]:
        axes.set_xscale("log", base=2)
    axes.set_xticks(ranks, [f"{count:,}" for count in ranks])
    axes.minorticks_off()


def _title(rows: Rows) -> str:
    first = rows[0]
    weak = first.scaling == "weak"
    nodes = counted(first.nodes // first.ranks if weak else first.nodes, "node")
    return f"{plain(first.method, 40)}\n{nodes}{' a rank' * weak}, {first.observed:,} observed"


def _columns(rows: Rows, *names: str) -> list[Any]:
    return [np.array([row[name] for row in rows], float) for name in names]
