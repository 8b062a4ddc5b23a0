"""The settings that a study can sweep, from the command line's text, a TOML file or Python.

The command's options are made from these tables, so this module loads no numerics.
"""

import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from distsrc.errors import InputError

_YES, _NO = ("yes", "true", "on", "1"), ("no", "false", "off", "0")


class Kind(NamedTuple):
    """A type of value, and how to get one from its text. A bad text is a `ValueError`."""

    metavar: str
    expected: str
    parse: Callable[[str], Any]


def _count_or_share(text: str) -> int | float:
    if text.isdecimal() and int(text) > 1:
        return int(text)
    share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not 0 < share <= 1 or text.isdecimal():  # 1 might be one, or all
        raise ValueError(text)
    return share


NUMBER = Kind("X,...", "a number", float)
COUNT = Kind("N,...", "a whole number", int)
NAME = Kind("NAME,...", "a name", str)
SWITCH = Kind("[no,yes]", "yes or no", lambda text: (_NO + _YES).index(text.lower()) >= len(_NO))
SIZE = Kind("N|P%,...", "a count from 2 up, or a share such as 0.2 or 100%", _count_or_share)


class Setting(NamedTuple):
    kind: Kind
    help: str
    default: Any = None


# What makes the outbreaks, under each model of spread.
SPREADS = {
    "sir": {
        "infect": Setting(NUMBER, "Chance in each slot of infecting a neighbour.", 0.5),
        "recover": Setting(NUMBER, "Chance in each slot of recovering.", 0.1),
        "steps": Setting(COUNT, "Take the snapshot after this many slots."),
        "until": Setting(COUNT, "Or once this many are infected. [10% of the nodes, 5 to 100]"),
    },
    "delays": {
        "law": Setting(NAME, "gaussian, exponential or geometric.", "gaussian"),
        "mean": Setting(NUMBER, "Mean delay of an edge.", 1.0),
        "std": Setting(NUMBER, "Its deviation, under the Gaussian law. [mean / 4]"),
        "sensors": Setting(SIZE, "How many, or what share. [10% of the nodes, 5 to 100]"),
        "placement": Setting(NAME, "random, or a strategy of `distsrc place`.", "random"),
    },
}
# Each goes to the methods that have an option of its name.
TUNING = {
    "confidence": Setting(NUMBER, "Also judge confidence sets, by coverage and size."),
    "recovered": Setting(SWITCH, "Tell the methods which nodes have recovered."),
    "directions": Setting(SWITCH, "Sensors tell which neighbour reached them."),
    "shortlist": Setting(COUNT, "Score only this many candidates."),
    "sweeps": Setting(COUNT, "Length of dmp's chains of histories; 0 for the published score."),
    "draws": Setting(COUNT, "Simulated spreads for synthetic-likelihood."),
    "noise": Setting(NUMBER, "The reporting noise that gaussian assumes."),
    "horizon": Setting(COUNT, "The greatest age that the exact methods try."),
}
NETWORK = {
    "loss": Setting(NUMBER, "Chance that an envelope is dropped."),
    "delay": Setting(COUNT, "Hold each envelope for 0 to this many further rounds."),
    "crash": Setting(NUMBER, "Chance that a node stops."),
    "crash_by": Setting(COUNT, "The last round in which a node may crash."),
    "resend": Setting(SWITCH, "Nodes repeat all they know in every round."),
    "quorum": Setting(NUMBER, "Decide on this share of the IDs."),
    "max_rounds": Setting(COUNT, "Give up after this many rounds."),
    "bandwidth": Setting(COUNT, "At most this many IDs a link a round; none for no limit."),
    "coordinator": Setting(NAME, "central or none."),
}
SETTINGS = SPREADS["sir"] | SPREADS["delays"] | TUNING | NETWORK


def listed(given: Any) -> list[Any]:
    """The entries of a collection or of a text with commas. Anything else is a list of one."""
    if isinstance(given, str):
        return [entry.strip() for entry in given.split(",")]
    if isinstance(given, Iterable) and not isinstance(given, Mapping | bytes):
        return [entry for part in given for entry in listed(part)]
    return [given]


def parse_settings(given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each setting's distinct values. `None` among them leaves the setting out."""
    parsed = {}
    for name, values in given.items():
        kind = SETTINGS[check_known("setting", name, SETTINGS)].kind
        if values is not None:
            parsed[name] = [_parse(name, kind, value) for value in listed(values)]
            if not parsed[name]:
                raise InputError(f"{name} is an empty list")
    return parsed


def _parse(name: str, kind: Kind, value: Any) -> Any:
    if kind is COUNT and isinstance(value, Real) and not isinstance(value, Integral):
        value = f"{value:.17g}"  # such as 2.0, from NumPy's linspace
    if value is None or (kind is not NAME and str(value).lower() == "none"):
        return None
    try:
        return kind.parse(str(value))
    except ValueError:
        raise InputError(f"{name} must be {kind.expected}, not {str(value)!r}") from None


def sensor_count(size: int | float | str, nodes: int) -> int:
    """How many of a graph's nodes a count or a share of sensors comes to."""
    if isinstance(size, str):
        size = 1 if size == "1" else _parse("sensors", SIZE, size)
    count = size if isinstance(size, int) else max(1, round(float(size) * nodes))
    if count > nodes:
        raise InputError(f"{count:,} sensors are more than the {nodes:,} nodes")
    return count


def check_known(what: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        close = get_close_matches(str(name), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
        raise InputError(f"there is no {what} {name!r}; {hint}")
    return name


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """A study file's keys, as keywords: hyphens become underscores."""
    try:
        return _as_keywords(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a TOML file: {error}") from None


def _as_keywords(table: dict[str, Any]) -> dict[str, Any]:
    keywords = {key.replace("-", "_"): value for key, value in table.items()}
    if isinstance(cases := keywords.get("cases"), list):
        keywords["cases"] = [_as_keywords(c) if isinstance(c, dict) else c for c in cases]
    return keywords


def shown(value: Any) -> str:
    """A setting's value, for a person."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def describe(values: Iterable[tuple[str, Any]]) -> str:
    """`grid, infect 0.5`, from columns and their values. Those without a value are left out."""
    return ", ".join(
        f"{name.replace('_', ' ')} {shown(value)}" if name in SETTINGS else shown(value)
        for name, value in values
        if value is not None
    )
