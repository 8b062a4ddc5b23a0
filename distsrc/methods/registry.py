"""The methods by their command-line names, for `locate`, `evaluate` and `scale`."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from inspect import signature
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from distsrc.result import Result


class Method(NamedTuple):
    """A function `(graph, observations, *, top, comm, ...)`, imported when it is needed."""

    module: str
    name: str
    evidence: Literal["infected", "arrivals", "either"]

    @property
    def function(self) -> Callable[..., Result]:
        return getattr(import_module(f"distsrc.{self.module}"), self.name)

    @property
    def options(self) -> set[str]:
        """The keywords that the method takes, which are also its command-line options."""
        return set(list(signature(self.function).parameters)[2:])

    @property
    def required(self) -> set[str]:
        """The options that have no default."""
        keywords = list(signature(self.function).parameters.values())[2:]
        return {keyword.name for keyword in keywords if keyword.default is keyword.empty}


METHODS = {
    method.name.replace("_", "-"): method
    for method in (
        Method("methods.snapshot.reverse_infection", "reverse_infection", "infected"),
        Method("methods.snapshot.jordan_center", "jordan_center", "infected"),
        Method("methods.snapshot.closeness_center", "closeness_center", "infected"),
        Method("methods.snapshot.rumor_center", "rumor_center", "infected"),
        Method("methods.snapshot.dmp", "dmp", "infected"),
        Method("methods.snapshot.shell_likelihood", "shell_likelihood", "infected"),
        Method("methods.snapshot.exact", "maximum_likelihood", "infected"),
        Method("methods.snapshot.exact", "likeliest_history", "infected"),
        Method("methods.sensors.gaussian", "gaussian", "arrivals"),
        Method("methods.sensors.gaussian", "pinto", "arrivals"),
        Method("methods.sensors.correlation", "correlation", "arrivals"),
        Method("methods.sensors.correlation", "effective_distance", "arrivals"),
        Method("methods.sensors.synthetic_likelihood", "synthetic_likelihood", "arrivals"),
    )
}
DETECTOR = Method("methods.detector", "detect", "either")  # runs a user's own protocol
DEFAULT_METHODS = {"infected": "reverse-infection", "arrivals": "gaussian"}
