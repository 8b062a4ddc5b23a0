"""Find where an outbreak started on a network, by message passing over MPI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each public name is imported on first use, so that `distsrc --help` loads no numerics.
_HOMES = {
    "Graph": "graph.graph",
    "InputError": "errors",
    "Node": "engine.nodes.node",
    "NodeError": "errors",
    "Result": "result",
    "as_graph": "graph.adapters",
    "closeness_center": "methods.snapshot.closeness_center",
    "correlation": "methods.sensors.correlation",
    "detect": "methods.detector",
    "dmp": "methods.snapshot.dmp",
    "effective_distance": "methods.sensors.correlation",
    "evaluate": "study.evaluation.evaluate",
    "gaussian": "methods.sensors.gaussian",
    "generate": "graph.generators",
    "jordan_center": "methods.snapshot.jordan_center",
    "likeliest_history": "methods.snapshot.exact",
    "maximum_likelihood": "methods.snapshot.exact",
    "pinto": "methods.sensors.gaussian",
    "place_sensors": "graph.placement",
    "plot_estimate": "plot.estimate",
    "plot_trace": "plot.trace",
    "read_arrivals": "files.arrivals",
    "read_graph": "files.graphs",
    "read_snapshot": "files.snapshots",
    "read_study": "study.evaluation.evaluate",
    "reproduce": "study.reproduce",
    "reverse_infection": "methods.snapshot.reverse_infection",
    "rumor_center": "methods.snapshot.rumor_center",
    "run": "methods.run",
    "shell_likelihood": "methods.snapshot.shell_likelihood",
    "simulate_delays": "spread.delays",
    "simulate_sir": "spread.sir",
    "synthetic_likelihood": "methods.sensors.synthetic_likelihood",
    "write_graph": "files.graphs",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from distsrc.engine.nodes.node import Node as Node
    from distsrc.errors import InputError as InputError
    from distsrc.errors import NodeError as NodeError
    from distsrc.files.arrivals import read_arrivals as read_arrivals
    from distsrc.files.graphs import read_graph as read_graph
    from distsrc.files.graphs import write_graph as write_graph
    from distsrc.files.snapshots import read_snapshot as read_snapshot
    from distsrc.graph.adapters import as_graph as as_graph
    from distsrc.graph.generators import generate as generate
    from distsrc.graph.graph import Graph as Graph
    from distsrc.graph.placement import place_sensors as place_sensors
    from distsrc.methods.detector import detect as detect
    from distsrc.methods.run import run as run
    from distsrc.methods.sensors.correlation import correlation as correlation
    from distsrc.methods.sensors.correlation import effective_distance as effective_distance
    from distsrc.methods.sensors.gaussian import gaussian as gaussian
    from distsrc.methods.sensors.gaussian import pinto as pinto
    from distsrc.methods.sensors.synthetic_likelihood import (
        synthetic_likelihood as synthetic_likelihood,
    )
    from distsrc.methods.snapshot.closeness_center import closeness_center as closeness_center
    from distsrc.methods.snapshot.dmp import dmp as dmp
    from distsrc.methods.snapshot.exact import likeliest_history as likeliest_history
    from distsrc.methods.snapshot.exact import maximum_likelihood as maximum_likelihood
    from distsrc.methods.snapshot.jordan_center import jordan_center as jordan_center
    from distsrc.methods.snapshot.reverse_infection import reverse_infection as reverse_infection
    from distsrc.methods.snapshot.rumor_center import rumor_center as rumor_center
    from distsrc.methods.snapshot.shell_likelihood import shell_likelihood as shell_likelihood
    from distsrc.plot.estimate import plot_estimate as plot_estimate
    from distsrc.plot.trace import plot_trace as plot_trace
    from distsrc.result import Result as Result
    from distsrc.spread.delays import simulate_delays as simulate_delays
    from distsrc.spread.sir import simulate_sir as simulate_sir
    from distsrc.study.evaluation.evaluate import evaluate as evaluate
    from distsrc.study.evaluation.evaluate import read_study as read_study
    from distsrc.study.reproduce import reproduce as reproduce


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'distsrc' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"distsrc.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
