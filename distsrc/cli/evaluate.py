"""`distsrc evaluate`: accuracy over many simulated outbreaks."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from distsrc.cli.common import (
    OUTPUT,
    Command,
    Section,
    json_option,
    launched_world,
    output_file,
    with_options,
)
from distsrc.cli.terminal import print_json, printable, table
from distsrc.errors import InputError
from distsrc.files.options import GRAPH_OPTIONS
from distsrc.files.paths import refuse_overwriting
from distsrc.methods.options import MEMORY, WEIGHT
from distsrc.notices import counted
from distsrc.options import shown
from distsrc.spread.registry import SPREADS
from distsrc.study.evaluation.settings import PROTOCOL_SETTINGS, SETTINGS, SPREAD_SETTINGS, describe

if TYPE_CHECKING:
    from distsrc.result import Record
    from distsrc.study.evaluation.result import Evaluation

study = Section("Study")
output = Section(OUTPUT)


@click.command(cls=Command)
@click.argument("sources", metavar="GRAPH... | STUDY.toml", nargs=-1, required=True)
@study(
    "--methods",
    "--method",
    "methods",
    multiple=True,
    metavar="NAME,...",
    help="Those of locate; gaussian-fitted; or the naive random, middle and earliest-sensor. "
    "[the main methods for the spread, with middle and random]",
)
@study("--protocol", multiple=True, metavar="FILE.py:Class", help="A detector of your own.")
@study("--spread", type=click.Choice(list(SPREADS)), help="[as the other options imply, or sir]")
@study("--trials", type=int, help="Outbreaks for each graph and way of spreading. [100]")
@study("--seed", type=int, help="For the outbreaks, and for recipes that have none. [0]")
@study("--top", type=int, help="The k of top-k. [10]")
@study("--rank-all", is_flag=True, default=None, help="Have the methods rank every node.")
@with_options(SETTINGS.values(), lists=True)
@with_options((*GRAPH_OPTIONS, WEIGHT, MEMORY))
@output(
    "--output",
    "--out",
    "-o",
    "output",
    type=output_file,
    help="Save a CSV row a trial. Run again to resume.",
)
@output("--plot", type=output_file, help="Draw the measures with intervals (PNG, SVG, PDF).")
@output("--against", metavar="SETTING", help="The plot's axis. [the most varied setting]")
@output("--plot-hops", type=output_file, help="Draw histograms of the hop error.")
@json_option
def command(sources: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Measure how often methods find the source.

    All are tried on the same outbreaks. A GRAPH is a file or a recipe of `generate`, and comes
    before the options. Give a setting a list to sweep it. A TOML file takes the same options as
    keys, and those on the command line win.

    \b
        distsrc evaluate grid:nodes=900 --infect 0.2,0.5,0.8 --plot infect.png
        distsrc evaluate graph.txt --sensors 5%,10%,20% --output trials.csv
        distsrc evaluate graph.txt --loss 0,0.1,0.3 --resend no,yes
    """
    from distsrc.study.evaluation.evaluate import evaluate, read_study

    files = [source for source in sources if source.lower().endswith(".toml")]
    if graphs := [source for source in sources if source not in files]:
        options["graphs"] = graphs
    with launched_world() as world:
        if len(files) > 1:
            raise InputError("give one study file at a time")
        with world.agreement():
            options = {"graphs": None, **(read_study(files[0]) if files else {}), **options}
        refuse_overwriting(sources, map(options.get, ("output", "plot", "plot_hops")))
        with redirect_stdout(sys.stderr):  # a user's protocol may print
            evaluation = evaluate(**options, comm=world)
        if world.rank == 0:
            print_json(evaluation.to_dict()) if as_json else print(_report(evaluation))


def _report(study: Evaluation) -> str:
    from distsrc.study.evaluation.summary import grouped

    spread = ["graph", *(name for name in study.settings if name in SPREAD_SETTINGS[study.spread])]
    own = [name for name in study.settings if name not in spread]
    cells = grouped(study.summary, spread)
    parts = [
        f"{printable(describe(zip(spread, cell, strict=True)))}\n{_table(entries, own, study.top)}"
        for cell, entries in cells.items()
    ]
    if len(cells) > 1:
        parts.append(f"all {len(cells)} together\n{_table(study.overall, own, study.top)}")
    observed = [row["observed"] for row in study.rows]
    seen = "infected nodes" if SPREADS[study.spread].evidence == "infected" else "sensors"
    resumed = f" {counted(study.resumed, 'row')} came from the file." * bool(study.resumed)
    parts.append(
        f"{counted(study.trials, 'trial')} each, with {sum(observed) / len(observed):,.0f} {seen} "
        f"on average, in {study.seconds:.1f} s on {counted(study.ranks, 'rank')}.{resumed}\n"
        "Brackets hold 95% intervals. Times are medians."
    )
    return "\n\n".join(parts)


def _table(entries: Sequence[Record], settings: list[str], top: int) -> str:
    from distsrc.study.evaluation.summary import MEASURES, estimate_of

    titles = {name: MEASURES[name].title for name in MEASURES} | {"top_k": f"top {top}"}
    measures = ["hit_rate", "top_k", "hop_error"]
    measures += ["coverage", "set_size"] * ("confidence" in settings)
    measures += ["rounds", "id_messages"] * bool(PROTOCOL_SETTINGS.intersection(settings))
    failures = [name for name in ("undecided", "refused") if any(e[name] for e in entries)]
    rows = [
        [
            entry.method,
            *(shown(entry[name]) for name in settings),
            *(str(estimate_of(entry, name)) for name in measures),
            "-" if entry.seconds is None else f"{entry.seconds * 1000:,.2f}",
            *(entry[name] for name in failures),
        ]
        for entry in entries
    ]
    return table([["method", *settings, *map(titles.get, measures), "ms", *failures], *rows])
