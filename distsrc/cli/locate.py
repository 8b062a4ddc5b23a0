"""`distsrc locate`: from a graph and observations to the source."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from distsrc.cli.common import (
    Section,
    SectionedCommand,
    graph_argument,
    json_option,
    launched_world,
    load_graph,
    output_file,
    refuse_overwriting,
)
from distsrc.cli.report import report
from distsrc.cli.terminal import print_json
from distsrc.errors import InputError
from distsrc.methods.registry import DEFAULT_METHODS, DETECTOR, METHODS, Method

if TYPE_CHECKING:
    from distsrc.graph.graph import Graph

seen = Section("What was seen (one of the two files)")
how = Section("Method")
delays = Section("Delays on the edges (sensor methods)")
rates = Section("SIR rates (dmp, maximum-likelihood, likeliest-history)")
lab = Section("Faults and variants (reverse-infection, --protocol)")
ranks = Section("Ranks")
output = Section("Output")


@click.command(cls=SectionedCommand)
@graph_argument
@seen("--infected", metavar="FILE", help="A label a line, or a table of node and state.")
@seen("--arrivals", metavar="FILE", help="A table of node, time, and perhaps from and cascade.")
@seen("--time-unit", metavar="UNIT", help="For dates, the unit of --mean: seconds to weeks. [days]")
@how(
    "--method",
    type=click.Choice(list(METHODS)),
    metavar="NAME",
    help=f"{', '.join(METHODS)}. [reverse-infection, or gaussian for --arrivals]",
)
@how("--protocol", metavar="FILE.py:Class", help="Run your own detector instead.")
@how("--confidence", type=float, help="Also give a set that holds the source with this chance.")
@how("--shortlist", type=int, help="Score only this many candidates, picked by a cheap pass.")
@how("--seed", type=int, help="For faults and simulated outbreaks. [0]")
@delays("--mean", type=float, help="Mean delay of an edge. [gaussian fits it]")
@delays("--std", type=float, help="Its standard deviation. [gaussian fits it]")
@delays("--noise", type=float, help="The sensors' reporting noise.")
@delays("--weight", metavar="COLUMN", help="The column or attribute that scales each edge's delay.")
@delays("--law", metavar="NAME", help="gaussian, exponential or geometric. [gaussian]")
@delays("--draws", type=int, help="Simulated spreads for synthetic-likelihood. [200]")
@rates("--infect", type=float, help="Chance in each slot of infecting a neighbour.")
@rates("--recover", type=float, help="Chance in each slot of recovering.")
@rates("--steps", type=int, help="The outbreak's age in slots, if it is known.")
@rates("--sweeps", type=int, help="Length of dmp's sampling; 0 gives the published score.")
@rates("--horizon", type=int, help="The greatest age that the exact methods try. [10]")
@lab("--loss", type=float, help="Chance that an envelope is dropped.")
@lab("--delay", type=int, help="Hold each envelope for 0 to this many further rounds.")
@lab("--crash", metavar="P|FILE", help="Chance that a node stops, or a table of node and round.")
@lab("--crash-by", type=int, help="The last round in which a node may crash. [10]")
@lab("--resend", is_flag=True, default=None, help="Nodes repeat all they know in every round.")
@lab("--quorum", type=float, help="Decide on this share of the IDs. [1]")
@lab("--max-rounds", type=int, help="Give up after this many rounds.")
@lab("--bandwidth", type=int, help="At most this many IDs a link a round.")
@lab("--coordinator", type=click.Choice(["central", "none"]), help="With none, the nodes elect.")
@ranks("--partition", metavar="block|hash|metis|FILE", help="How nodes are assigned to ranks.")
@ranks("--memory", metavar="SIZE", help="What one rank may spend, such as 2G. [a safe share]")
@output("--top", type=int, help="Length of the ranking. [10]")
@output("--rank-all", is_flag=True, default=None, help="Rank other nodes after the centres.")
@output("--receipts", type=output_file, help="Save when the source received each ID.")
@output("--receipts-of", metavar="NODE", multiple=True, help="This node's instead. Repeatable.")
@output("--trace", type=output_file, help="Save each round's traffic and progress.")
@output("--nodes", type=output_file, help="Save each node's score and messages.")
@output("--profile", type=output_file, help="Save each rank's times, work and bytes by round.")
@output("--plot", type=output_file, help="Draw the observations and the estimate (PNG, SVG, PDF).")
@output("--plot-trace", type=output_file, help="Draw traffic and progress by round.")
@json_option
def command(
    graph_path: str,
    format: str | None,
    columns: str | None,
    infected: str | None,
    arrivals: str | None,
    time_unit: str | None,
    method: str | None,
    plot: str | None,
    plot_trace: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the source of an outbreak on GRAPH.

    \b
        distsrc locate graph.txt --infected infected.txt
        distsrc locate graph.txt --arrivals arrivals.csv
    """
    options = {name: value for name, value in options.items() if value not in (None, ())}
    if plot_trace:
        options.setdefault("trace", True)
    with launched_world() as world:
        if (infected is None) == (arrivals is None):
            raise InputError("give one of --infected FILE and --arrivals FILE")
        for option, companion in ("crash-by", "crash"), ("receipts-of", "receipts"):
            if option.replace("-", "_") in options and companion not in options:
                raise InputError(f"--{option} needs --{companion}")
        if "std" in options and options.get("law", "gaussian") != "gaussian":
            raise InputError("--std applies to the gaussian law only")
        if time_unit and infected:
            raise InputError("--time-unit applies to --arrivals only")
        chosen = _choose(method, "infected" if arrivals is None else "arrivals", options)
        tables = map(options.get, ("receipts", "trace", "nodes", "profile"))
        inputs = graph_path, infected, arrivals, options.get("crash"), options.get("partition")
        refuse_overwriting(inputs, (*tables, plot, plot_trace))

        started = perf_counter()
        graph = load_graph(
            world,
            graph_path,
            whole="partition" not in chosen.options,
            format=format,
            columns=columns,
            weight=options.get("weight"),
        )
        with world.agreement():
            observed = _read_observations(graph, chosen, infected, arrivals, time_unit, options)
        reading = perf_counter() - started

        with redirect_stdout(sys.stderr):  # a user's protocol may print
            result = chosen.function(graph, observed, comm=world, **options)
        result.seconds["read"] += reading
        result.provenance.options.update(graph=graph_path, observations=infected or arrivals)
        with world.agreement():
            if world.rank == 0:
                _draw(graph, observed, result, plot, plot_trace)
                if as_json:
                    print_json(result.to_dict())
                else:
                    print(report(result))


def _choose(name: str | None, evidence: str, options: dict[str, Any]) -> Method:
    """The method, once it is clear that the options suit it."""
    if "protocol" in options:
        if name:
            raise InputError("give --method or --protocol, not both")
        name, method = "--protocol", DETECTOR
    else:
        name = name or DEFAULT_METHODS[evidence]
        method = METHODS[name]
    if method.evidence not in (evidence, "either"):
        raise InputError(f"{name} needs --{method.evidence}, not --{evidence}")
    if unsuited := sorted(options.keys() - method.options):
        raise InputError(f"--{unsuited[0].replace('_', '-')} does not apply to {name}")
    if missing := sorted(method.required - options.keys()):
        raise InputError(f"{name} needs {' and '.join(f'--{option}' for option in missing)}")
    return method


def _read_observations(
    graph: Graph,
    method: Method,
    infected: str | None,
    arrivals: str | None,
    time_unit: str | None,
    options: dict[str, Any],
) -> Any:
    """What the method takes after the graph. Options that come from files are filled in too."""
    from distsrc.files.snapshots import read_rounds, read_snapshot

    if "crash" in options:
        try:
            options["crash"] = float(options["crash"])
        except ValueError:
            options["crash"] = read_rounds(options["crash"], graph)
    if infected is None:
        from distsrc.files.arrivals import read_arrivals

        return read_arrivals(str(arrivals), graph, time_unit=time_unit)
    snapshot = read_snapshot(infected, graph)
    if snapshot.recovered and "recovered" in method.options:
        options["recovered"] = snapshot.recovered
    return snapshot.infected


def _draw(graph: Graph, observed: Any, result: Any, plot: str | None, trace: str | None) -> None:
    if plot:
        from distsrc.plot.estimate import plot_estimate

        plot_estimate(graph, observed, result, plot)
    if trace:
        from distsrc.plot.trace import plot_trace

        plot_trace(result.trace, trace)
