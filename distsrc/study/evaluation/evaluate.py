"""How often the methods find the source, over many simulated outbreaks."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from inspect import signature
from time import perf_counter
from typing import Any

from distsrc import __version__
from distsrc.errors import InputError, check_choice, check_count
from distsrc.files.output import FilePath
from distsrc.graph.graph import Graph
from distsrc.notices import Progress, counted, notice
from distsrc.parallel.collective import collective
from distsrc.parallel.memory import Memory, budget
from distsrc.parallel.tasks import stream
from distsrc.parallel.world import Comm, World
from distsrc.plot.style import picture_format
from distsrc.result import Record
from distsrc.study.evaluation.inputs import (
    graph_digest,
    load_graphs,
    load_protocols,
    protocol_digest,
    read_keywords,
)
from distsrc.study.evaluation.plan import make_plan
from distsrc.study.evaluation.result import Evaluation
from distsrc.study.evaluation.scoring import derive_seed
from distsrc.study.evaluation.settings import SETTINGS, listed
from distsrc.study.evaluation.summary import grouped
from distsrc.study.evaluation.trial_file import TrialFile
from distsrc.study.evaluation.trial_log import Task, TrialLog
from distsrc.study.evaluation.trials import MODELS, Model, Referee

MAX_ROWS = 5_000_000  # every rank holds them all, at about a kilobyte each


def evaluate(
    graphs: Any,
    *,
    methods: str | Sequence[str] | None = None,
    protocol: Any = None,
    spread: str | None = None,
    cases: Sequence[Mapping[str, Any]] | None = None,
    trials: int = 100,
    seed: int = 0,
    top: int = 10,
    rank_all: bool = False,
    format: str | None = None,
    columns: Any = None,
    weight: str | bool | None = None,
    memory: Memory = None,
    output: FilePath | None = None,
    plot: FilePath | None = None,
    against: str | None = None,
    plot_hops: FilePath | None = None,
    comm: Comm = None,
    **settings: Any,
) -> Evaluation:
    """Try every method on the same outbreaks, for every graph and combination of settings.

    Parameters
    ----------
    graphs
        A graph, a file, or a recipe of `generate`. Or a list of those, or a dict of them by name.
    methods
        Names as for `--method`; `gaussian-fitted`; or the naive `random`, `middle` and
        `earliest-sensor`. A method is told the true rates or delays, if it takes them.
    protocol
        Detectors of your own, as subclasses of `Node` or as `"FILE.py:Class"`.
    spread
        `"sir"` or `"delays"`, if the methods and the settings do not make it clear.
    **settings
        A value or a list to sweep, for `infect`, `sensors`, `loss` or any other setting that
        `distsrc evaluate --help` lists.
    cases
        Groups of settings that vary together. Each is combined with the other settings.
    top, rank_all
        The k of top-k; and whether the methods are to rank every node, for the source's `place`.
    output
        A CSV file that gets each row as it is ready. A later call goes on where this one stopped.
    plot, against, plot_hops
        Pictures, as by the methods of `Evaluation`.

    Examples
    --------
    >>> study = evaluate("grid:nodes=100", methods="reverse-infection", loss=[0, 1], trials=20)
    >>> [(entry.loss, entry.undecided) for entry in study.summary]
    [(0.0, 0), (1.0, 20)]
    """
    started = perf_counter()
    with collective(comm) as world:
        rank_all = bool(rank_all)
        trials, top = check_count("trials", trials), check_count("top", top)
        seed = check_count("seed", seed, least=0)
        with world.agreement():
            protocols = load_protocols(protocol)
        plan = make_plan(spread, listed(methods) if methods else [], protocols, settings, cases)
        _check_pictures(plot, plot_hops, against, plan.settings)
        if weight and plan.spread == "sir":
            raise InputError("weight applies to spread with delays, not to SIR")
        reading = {"format": format, "columns": columns, "weight": weight}
        named = load_graphs(world, graphs, seed, {key: on for key, on in reading.items() if on})
        total = trials * len(named) * sum(len(cell.arms) for cell in plan.cells)
        if total > MAX_ROWS:
            raise InputError(f"{total:,} rows are more than the limit of {MAX_ROWS:,} for a study")

        digests = {name: graph_digest(graph) for name, graph in named.items()}
        facts = digests, plan.cells, protocol_digest(protocol), seed, top, rank_all, memory
        fingerprint = f"s{derive_seed(__version__, *facts):012x}"
        log = TrialLog(list(named), plan.cells, plan.settings, fingerprint)
        referee = Referee(plan, top, rank_all, budget(memory, world))
        models = _prepare(world, named, referee, seed)

        def run(task: Task) -> list[list[Any]]:
            arms = [plan.cells[task.cell].arms[arm] for arm in task.arms]
            trial_seed = derive_seed(seed, digests[task.graph], task.trial)
            return referee.trial(models[task.graph][task.cell], trial_seed, arms)

        made = _fill(world, log, trials, run, output)
        rows = _share(world, log.rows(trials) if world.rank == 0 else [], log.header)
        _mention_refusals(rows)
        seconds = world.gather(perf_counter() - started)[0]
        study = Evaluation(
            plan.spread, plan.settings, trials, top, seed, rows, total - made, world.size, seconds
        )
        with world.agreement():
            if plot and world.rank == 0:
                study.plot(plot, against)
            if plot_hops and world.rank == 0:
                study.plot_hops(plot_hops)
        return study


def read_study(path: FilePath) -> dict[str, Any]:
    """A TOML file as the keywords of `evaluate`. Graphs and protocols are sought beside it."""
    keywords = [name for name in signature(evaluate).parameters if name not in ("comm", "settings")]
    return read_keywords(path, [*keywords, *SETTINGS])


def _check_pictures(plot: Any, plot_hops: Any, against: str | None, settings: list[str]) -> None:
    for path in filter(None, (plot, plot_hops)):
        picture_format(path)
    if against and not plot:
        raise InputError("against chooses the axis of a plot, which was not asked for")
    if against:
        check_choice("against", against.replace("-", "_"), ["graph", *settings, "method"])


def _prepare(
    world: World, graphs: dict[str, Graph], referee: Referee, seed: int
) -> dict[str, list[Model]]:
    """Each graph's model of each cell. A bad setting is refused here, before any trial."""
    plan, models = referee.plan, {}
    for name, graph in graphs.items():
        try:
            models[name] = [MODELS[plan.spread](graph, c.settings, seed, world) for c in plan.cells]
        except InputError as error:
            raise InputError(f"on {name}: {error}") from None
    for cell, model in zip(plan.cells, models[name], strict=True):
        for arm in cell.arms:
            try:
                referee.rehearse(model, arm)
            except InputError as error:
                apart = "; to sweep them apart, give each its own [[cases]] in a study file"
                raise InputError(f"{error}{apart * ('combined' in str(error))}") from None
    return models


def _fill(world: World, log: TrialLog, trials: int, run: Any, output: FilePath | None) -> int:
    """Complete rank 0's log, and the file. Gives how many rows that took."""
    with ExitStack() as stack:
        saved = None
        with world.agreement():
            if output is not None and world.rank == 0:
                saved = stack.enter_context(closing(TrialFile(output, log.header)))
                log.resume(saved)
        tasks = [Task(*task) for task in world.gather([] if world.rank else log.tasks(trials))[0]]
        progress, turns = Progress(), enumerate(tasks, 1)

        def keep(outcomes: list[list[Any]]) -> None:
            done, task = next(turns)
            rows = log.enter(task, outcomes)
            if saved:
                saved.append(row.values() for row in rows)
            progress("%s of %s done", f"{done:,}", counted(len(tasks), "outbreak"))

        stream(world, run, tasks, keep)
    return sum(len(task.arms) for task in tasks)


def _share(world: World, rows: list[Record], header: list[str]) -> list[Record]:
    """Rank 0's rows, on every rank."""
    values = world.gather([list(row.values()) for row in rows] if world.size > 1 else None)[0]
    return rows or [Record(zip(header, row, strict=True)) for row in values]


def _mention_refusals(rows: list[Record]) -> None:
    refused = grouped((row for row in rows if row["status"] == "refused"), ["method"])
    for (method,), group in refused.items():
        notice(
            f"{method} refused {counted(len(group), 'outbreak')}, which count as misses. "
            f"The first: {group[0].reason}"
        )
