"""`distsrc simulate`: write what would be seen of an outbreak, and the truth beside it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from distsrc.cli.common import (
    Command,
    graph_argument,
    json_option,
    launched_world,
    load_graph,
    output_file,
    refuse_overwriting,
)
from distsrc.cli.terminal import print_json, table
from distsrc.errors import InputError
from distsrc.notices import counted, notice
from distsrc.study.evaluation.settings import sensor_count

if TYPE_CHECKING:
    from distsrc.files.simulated import Table
    from distsrc.graph.graph import Graph


@click.group("simulate")
def command() -> None:
    """Simulate an outbreak, for `locate` to find.

    The truth is written beside the observations.
    """


def _shared_options(command: Command) -> Command:
    for decorate in (
        click.option("--source", metavar="NODE", help="Where it starts. [drawn evenly at random]"),
        click.option("--seed", default=0, help="The same seed gives the same outbreak. [0]"),
        click.option("--truth", type=output_file, help="Where the truth goes. [OUT.truth.json]"),
        click.argument("output", metavar="OUT", type=output_file),
        graph_argument,
    ):
        command = decorate(command)
    return command


@command.command()
@_shared_options
@click.option("--infect", default=0.5, help="Chance in each slot of infecting a neighbour. [0.5]")
@click.option("--recover", default=0.1, help="Chance in each slot of recovering. [0.1]")
@click.option("--steps", type=int, help="Stop after this many slots. This or --until is needed.")
@click.option("--until", type=int, help="Stop once this many are infected at the same time.")
@click.option("--redraw", is_flag=True, help="Start again if it dies out or falls short.")
@click.option("--with-recovered", is_flag=True, help="Mark the recovered nodes in OUT too.")
@json_option
def sir(with_recovered: bool, **options: Any) -> None:
    """An SIR outbreak. OUT lists the infected nodes, for `locate --infected`.

    \b
        distsrc simulate sir graph.txt infected.csv --until 100 --redraw
    """
    if options["steps"] is None and options["until"] is None:
        raise InputError("say when the snapshot is taken: give --steps, --until or both")

    def simulate(graph: Graph, **model: Any) -> tuple[Table, dict[str, Any]]:
        from distsrc.files.simulated import snapshot_table
        from distsrc.spread.sir import simulate_sir

        outbreak = simulate_sir(graph, **model)
        counts = {"infected": len(outbreak.infected), "recovered": len(outbreak.recovered)}
        if counts["infected"] < (model["until"] or 1):
            left = counted(counts["infected"], "infected node")
            notice(f"the outbreak ended with {left}; --redraw tries again")
        facts = {"source": str(outbreak.source), "steps": outbreak.steps} | counts
        return snapshot_table(outbreak, with_recovered), facts

    _run("sir", simulate, **options)


@command.command()
@_shared_options
@click.option("--law", default="gaussian", help="gaussian, exponential or geometric. [gaussian]")
@click.option("--mean", default=1.0, help="Mean delay of an edge. [1]")
@click.option("--std", type=float, help="Its deviation, under the gaussian law. [mean / 4]")
@click.option("--weight", metavar="COLUMN", help="The column or attribute that scales each delay.")
@click.option("--sensors", metavar="N|P%|FILE", help="At random, or a list. [every node]")
@click.option("--directions", is_flag=True, help="Also write where each sensor was reached from.")
@json_option
def delays(directions: bool, **options: Any) -> None:
    """A spread with random delays. OUT has the sensors' times, for `locate --arrivals`.

    \b
        distsrc simulate delays graph.txt arrivals.csv --sensors 50
    """
    if options["std"] is not None and options["law"] != "gaussian":
        raise InputError("--std applies to the gaussian law only")

    def simulate(graph: Graph, sensors: str | None, **model: Any) -> tuple[Table, dict[str, Any]]:
        from distsrc.files.simulated import arrivals_table
        from distsrc.files.snapshots import read_nodes
        from distsrc.graph.placement import place_sensors
        from distsrc.spread.delays import simulate_delays

        if sensors is None:
            chosen = list(graph.labels)
        elif re.fullmatch(r"-?[\d.]+%?", sensors):
            count = sensor_count(sensors, graph.node_count)
            chosen = place_sensors(graph, count, strategy="random", seed=model["seed"])
        else:
            chosen = read_nodes(sensors, graph)
        cascade = simulate_delays(graph, **model)
        arrivals = cascade.observe(chosen, directions=directions)
        counts = {"sensors": len(chosen), "reached": int((arrivals.times >= 0).sum())}
        if not counts["reached"]:
            notice("the spread reached no sensor")
        return arrivals_table(arrivals), {"source": str(cascade.source), "start": 0} | counts

    _run("delays", simulate, **options)


def _run(
    name: str,
    simulate: Callable[..., tuple[Table, dict[str, Any]]],
    graph_path: str,
    format: str | None,
    columns: str | None,
    output: str,
    truth: str | None,
    as_json: bool,
    **model: Any,
) -> None:
    from distsrc.files.simulated import save, truth_path

    with launched_world() as world:
        truth = truth or truth_path(output)
        refuse_overwriting((graph_path, model.get("sensors")), (output, truth))
        weight = model.get("weight")
        graph = load_graph(world, graph_path, format=format, columns=columns, weight=weight)
        with world.agreement():
            if world.rank != 0:
                return
            seen, facts = simulate(graph, **model)
            record = facts | {"model": name, "graph": graph_path, "options": model}
            save(seen, output, record, truth)
            if as_json:
                print_json(record | {"output": output, "truth": truth})
            else:
                print(table([*facts.items(), ("wrote", f"{output}, and the truth in {truth}")]))
