"""How often the methods find the source, over many simulated outbreaks."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from inspect import signature
from time import perf_counter
from typing import Any

from distsrc.errors import InputError, check_choice, check_count
from distsrc.files.options import GRAPH_OPTIONS
from distsrc.files.output import FilePath
from distsrc.graph.graph import Graph
from distsrc.native.hashing import derive_seed
from distsrc.notices import Progress, counted, notice
from distsrc.options import take
from distsrc.parallel.collective import check_same, collective
from distsrc.parallel.memory import Memory, budget
from distsrc.parallel.tasks import stream
from distsrc.parallel.world import Comm, World
from distsrc.plot.style import picture_format
from distsrc.result import Record
from distsrc.spread.registry import SPREADS
from distsrc.study.evaluation.fingerprint import Fingerprint
from distsrc.study.evaluation.inputs import load_graphs, load_protocols, read_keywords, several
from distsrc.study.evaluation.other_versions import finished_rows
from distsrc.study.evaluation.plan import make_plan
from distsrc.study.evaluation.result import Evaluation
from distsrc.study.evaluation.settings import SETTINGS, listed
from distsrc.study.evaluation.summary import grouped
from distsrc.study.evaluation.trial_file import TrialFile
from distsrc.study.evaluation.trial_log import Task, TrialLog
from distsrc.study.evaluation.trials import Trials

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
        reading = {"format": format, "columns": columns, "weight": weight}
        reading |= take(settings, GRAPH_OPTIONS)
        trials, top = check_count("trials", trials), check_count("top", top)
        seed = check_count("seed", seed, least=0)
        with world.agreement():
            protocols = load_protocols(protocol)
        plan = make_plan(spread, listed(methods) if methods else [], protocols, settings, cases)
        _check_pictures(plot, plot_hops, against, plan.settings)
        reading = {name: value for name, value in reading.items() if value is not None}
        if SPREADS[plan.spread].evidence == "infected":
            if weight:
                raise InputError("weight applies to spread with delays, not to SIR")
            reading["weight"] = False
        latencies = {arm.settings.get("latency") for cell in plan.cells for arm in cell.arms} - {
            None
        }
        if len(latencies) > 1:
            raise InputError(
                "a study reads one column of latencies, which it can compare with none"
            )
        reading |= {"latency": latencies.pop()} if latencies else {}
        named = load_graphs(world, graphs, seed, reading)
        total = trials * len(named) * sum(len(cell.arms) for cell in plan.cells)
        if total > MAX_ROWS:
            raise InputError(f"{total:,} rows are more than the limit of {MAX_ROWS:,} for a study")

        fingerprint = Fingerprint(
            named, bool(weight), several(protocol), seed, top, rank_all, memory
        )
        parts = fingerprint.parts(plan.cells)
        check_same(world, {"graphs, methods, settings and seed": parts[0], "trials": trials})
        with world.agreement():
            has_file = output is not None and world.rank == 0
            rows = finished_rows(output or "", plan, fingerprint, trials) if has_file else []
        rows, made = _share(world, rows), 0
        if not rows:
            runner = Trials(plan, top, rank_all, budget(memory, world))
            log = TrialLog(list(named), plan.cells, plan.settings, "-".join(parts))
            made = _fill(
                world, log, trials, _prepare(world, named, runner, fingerprint, seed), output
            )
            rows = _share(world, log.rows(trials) if world.rank == 0 else [])
        _mention_refusals(rows)
        seconds = world.gather(perf_counter() - started)[0]
        study = Evaluation(
            plan.spread,
            plan.settings,
            trials,
            top,
            seed,
            rows,
            len(rows) - made,
            world.size,
            seconds,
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
    return read_keywords(path, [*keywords, *(on.name for on in GRAPH_OPTIONS), *SETTINGS])


def _check_pictures(plot: Any, plot_hops: Any, against: str | None, settings: list[str]) -> None:
    for path in filter(None, (plot, plot_hops)):
        picture_format(path)
    if against and not plot:
        raise InputError("against chooses the axis of a plot, which was not asked for")
    if against:
        check_choice("against", against.replace("-", "_"), ["graph", *settings, "method"])


def _prepare(
    world: World, graphs: dict[str, Graph], runner: Trials, fingerprint: Fingerprint, seed: int
) -> Callable[[Task], list[list[Any]]]:
    """The function that does a task. A bad setting is refused here, before any trial."""
    cells, scenarios = runner.plan.cells, {}
    for name, graph in graphs.items():
        try:
            scenarios[name] = [runner.prepare(graph, cell, seed, world) for cell in cells]
        except InputError as error:
            raise InputError(f"on {name}: {error}") from None

    def run(task: Task) -> list[list[Any]]:
        arms = [cells[task.cell].arms[arm] for arm in task.arms]
        trial_seed = derive_seed(seed, fingerprint.digests[task.graph], task.trial)
        return runner.run(scenarios[task.graph][task.cell], trial_seed, arms)

    return run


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


def _share(world: World, rows: list[Record]) -> list[Record]:
    """Rank 0's rows, on every rank."""
    if world.size == 1:
        return rows
    header, *values = world.gather([list(*rows[:1]), *(list(row.values()) for row in rows)])[0]
    return rows or [Record(zip(header, row, strict=True)) for row in values]


def _mention_refusals(rows: list[Record]) -> None:
    refused = grouped((row for row in rows if row["status"] == "refused"), ["method"])
    for (method,), group in refused.items():
        notice(
            f"{method} refused {counted(len(group), 'outbreak')}, which count as misses. "
            f"The first: {group[0].reason}"
        )
