"""From a study's options to its cells: each spread setting, and the methods that meet it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from distsrc.errors import InputError, check_choice
from distsrc.methods.registry import DETECT, GUESSES, METHODS, Method
from distsrc.spread.registry import SPREADS
from distsrc.study.evaluation.settings import (
    DETAILS,
    METHOD_SETTINGS,
    SETTINGS,
    SPREAD_SETTINGS,
    check_known,
    parse_settings,
)

FITTED = "gaussian-fitted"  # `gaussian`, not told the delays' mean and deviation
ENTRANTS = METHODS | {FITTED: METHODS["gaussian"]} | GUESSES
USUAL = {
    "infected": "reverse-infection closeness-center shell-likelihood dmp middle random",
    "arrivals": "gaussian pinto correlation earliest-sensor middle random",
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
    methods_named: bool = True

    def method(self, name: str) -> Method:
        return DETECT if name in self.protocols else ENTRANTS[name]

    @property
    def settings(self) -> list[str]:
        """The names of those in use."""
        used = self._values()
        return [name for name in SETTINGS if name in used]

    def asks_for(self, other: "Plan") -> bool:
        """Whether another plan has the same values of each setting, and the methods named here."""
        ours, theirs = self._values(), other._values()
        if not self.methods_named:
            ours["method"] = theirs["method"]
        return ours == theirs

    def _values(self) -> dict[str, set[Any]]:
        values = defaultdict(set)
        for cell in self.cells:
            for arm in cell.arms:
                for name, value in {**cell.settings, **arm.settings, "method": arm.name}.items():
                    values[name].add(value)
        return values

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

    tuned = [name for name in given if name in METHOD_SETTINGS]
    if not names and not protocols:
        usual, plan.methods_named = USUAL[SPREADS[plan.spread].evidence].split(), False
        usual = [name for name in usual if _can_run(ENTRANTS[name], plan.spread)]
        names = [name for name in usual if _takes(ENTRANTS[name]) >= set(tuned)] or usual
    takes = {name: _takes(plan.method(name)) for name in (*protocols, *names)}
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
    for name in given:
        if SETTINGS[name].needs and name not in (*plan.settings, *tuned):
            raise InputError(SETTINGS[name].why_idle)
    return plan


def _takes(method: Method) -> set[str]:
    return (method.options.keys() - DETAILS.keys()) | method.uses


def _can_run(method: Method, spread: str) -> bool:
    """Whether a model of spread has all the parameters that a method must be told."""
    return all(
        name in SPREAD_SETTINGS[spread] for name, on in method.options.items() if on.required
    )


def _choose_spread(spread: str | None, methods: list[str], settings: list[str]) -> str:
    """The first model that suits all the methods and the settings."""
    suits = {"spread": [check_choice("spread", spread, SPREADS)]} if spread is not None else {}
    for name in methods:
        evidence = ENTRANTS[name].evidence
        suits[name] = [
            model for model in SPREADS if evidence in (SPREADS[model].evidence, "either")
        ]
    for name in (name for name in settings if name not in METHOD_SETTINGS):
        suits[name] = [model for model in SPREADS if name in SPREAD_SETTINGS[model]]
    left, reason = list(SPREADS), ""
    for name, models in suits.items():
        if not (both := [model for model in left if model in models]):
            raise InputError(
                f"{reason} calls for the spread {' or '.join(left)}, and {name} for "
                f"{' or '.join(models)}: evaluate the two apart"
            )
        left, reason = both, name if both != left else reason
    return left[0]


def _spreads(model: str, sweep: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    own = SPREAD_SETTINGS[model]
    for chosen in _combinations({name: sweep.get(name) for name in own}):
        values = {name: chosen.get(name, option.default) for name, option in own.items()}
        yield {
            name: value
            for name, value in values.items()
            if value is not None and not own[name].is_idle(chosen, own)
        }


def _combinations(sweep: dict[str, list[Any] | None]) -> Iterator[dict[str, Any]]:
    for values in product(*(values or [None] for values in sweep.values())):
        yield {name: value for name, value in zip(sweep, values, strict=True) if value is not None}
