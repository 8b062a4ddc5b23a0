"""From a study's options to its cells: each spread setting, and the methods that meet it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from distsrc.errors import InputError, check_choice
from distsrc.methods.registry import DETECTOR, METHODS, Method
from distsrc.study.evaluation.settings import (
    NETWORK,
    SETTINGS,
    SPREADS,
    TUNING,
    check_known,
    parse_settings,
)

FITTED = "gaussian-fitted"  # `gaussian`, not told the delays' mean and deviation
ENTRANTS = METHODS | {
    FITTED: METHODS["gaussian"],
    "random": Method("methods.guesses", "random", "either"),
    "earliest-sensor": Method("methods.guesses", "earliest_sensor", "arrivals"),
    "middle": Method("methods.guesses", "middle", "either"),
}
EVIDENCE = {"sir": "infected", "delays": "arrivals"}
USUAL = {
    "sir": ("reverse-infection", "closeness-center", "shell-likelihood", "dmp", "middle", "random"),
    "delays": ("gaussian", "pinto", "correlation", "earliest-sensor", "middle", "random"),
}


class Arm(NamedTuple):
    """A method under one choice of its settings."""

    name: str
    settings: dict[str, Any]


class Cell(NamedTuple):
    """One way of spreading, and the arms that are all tried on each of its outbreaks."""

    settings: dict[str, Any]
    arms: list[Arm]


@dataclass
class Plan:
    """What is done on each graph. `protocols` are the user's detectors, by name."""

    spread: str
    protocols: dict[str, Any]
    cells: list[Cell] = field(default_factory=list)

    def method(self, name: str) -> Method:
        return DETECTOR if name in self.protocols else ENTRANTS[name]

    @property
    def settings(self) -> list[str]:
        """The names of those in use."""
        used = {name for c in self.cells for arm in c.arms for name in c.settings | arm.settings}
        return [name for name in SETTINGS if name in used]

    def add(self, spread: dict[str, Any], arms: list[Arm]) -> None:
        cell = next((cell for cell in self.cells if cell.settings == spread), None)
        if cell is None:
            self.cells.append(cell := Cell(spread, []))
        cell.arms.extend(arm for arm in arms if arm not in cell.arms)


def make_plan(
    spread: str | None,
    methods: list[str],
    protocols: dict[str, Any],
    settings: Mapping[str, Any],
    cases: Sequence[Mapping[str, Any]] | None,
) -> Plan:
    """Every combination of the settings, within each case. What applies to nothing is refused."""
    cases = cases or [{}]
    if not (isinstance(cases, Sequence) and all(isinstance(case, Mapping) for case in cases)):
        raise InputError("cases must be a list of tables of settings; in TOML, [[cases]]")
    for name, value in settings.items():
        if value is not None and all(name in case for case in cases):
            raise InputError(f"{name} would have no effect, since every case has its own")
    sweeps = [parse_settings(settings) | parse_settings(case) for case in cases]
    given = [name for name in SETTINGS if any(name in sweep for sweep in sweeps)]
    names = [check_known("method", str(name).replace("_", "-"), ENTRANTS) for name in methods]
    plan = Plan(_choose_spread(spread, names, given), protocols)

    tuned = [name for name in given if name in TUNING | NETWORK]
    if not names and not protocols:
        usual = USUAL[plan.spread]
        names = [name for name in usual if ENTRANTS[name].options >= set(tuned)] or list(usual)
    takes = {name: plan.method(name).options for name in (*protocols, *names)}
    for setting in tuned:
        if not any(setting in options for options in takes.values()):
            raise InputError(f"{setting} does not apply to {' or '.join(takes)}")

    for sweep in sweeps:
        arms = [
            Arm(name, chosen)
            for name, options in takes.items()
            for chosen in _combinations({key: sweep.get(key) for key in tuned if key in options})
        ]
        for chosen in _spreads(plan.spread, sweep):
            plan.add(chosen, arms)
    if "std" in given and "std" not in plan.settings:
        raise InputError("std applies to the gaussian law only")
    return plan


def _choose_spread(spread: str | None, methods: list[str], settings: list[str]) -> str:
    """The model that the methods and the settings call for."""
    reasons = {} if spread is None else {check_choice("spread", str(spread), SPREADS): "spread"}
    for model, own in SPREADS.items():
        suited = [name for name in methods if ENTRANTS[name].evidence == EVIDENCE[model]]
        if named := suited + [name for name in settings if name in own]:
            reasons.setdefault(model, named[0])
    if len(reasons) > 1:
        raise InputError(
            f"{reasons['sir']} calls for SIR snapshots, and {reasons['delays']} for sensors' "
            "arrival times: evaluate the two apart"
        )
    return next(iter(reasons), "sir")


def _spreads(model: str, sweep: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    own = SPREADS[model]
    defaults = {name: setting.default for name, setting in own.items() if setting.default}
    for chosen in _combinations({name: sweep.get(name) for name in own}):
        if chosen.get("law", "gaussian") != "gaussian":
            chosen.pop("std", None)  # the other laws' follows from their mean
        yield defaults | chosen


def _combinations(sweep: dict[str, list[Any] | None]) -> Iterator[dict[str, Any]]:
    for values in product(*(values or [None] for values in sweep.values())):
        yield {name: value for name, value in zip(sweep, values, strict=True) if value is not None}
