"""What the commands share: click's options made from ours, their world and their graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from distsrc.files.options import GRAPH_OPTIONS
from distsrc.options import TABLE, Option, flag, shown
from distsrc.parallel.launcher import launched_comm

if TYPE_CHECKING:
    from distsrc.graph.graph import Graph
    from distsrc.parallel.world import World

Callback = TypeVar("Callback", bound=Callable[..., Any])

OTHER, OUTPUT = "Other", "Output"

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of a report."
)


class _OutputFile(click.ParamType):  # type: ignore[type-arg]
    """A path that is checked before the work, so that a long run is not lost to a slip."""

    name = "file"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if path.is_dir():
            self.fail(f"{value!r} is a folder", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {str(path.parent)!r}", param, ctx)
        return value


output_file = _OutputFile()


class Section:
    """A heading in a command's help. Call it as you would `click.option`."""

    def __init__(self, title: str) -> None:
        self.title = title

    def __call__(self, *names: str, **settings: Any) -> Callable[[Callback], Callback]:
        return click.option(*names, cls=_SectionedOption, section=self.title, **settings)


class _SectionedOption(click.Option):
    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class Command(click.Command):
    """Its help has sections, and its function gets only the options that were given."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", OTHER), []).append(record)
        for title in sorted(sections, key=lambda title: (title == OTHER, title == OUTPUT)):
            with formatter.section(title):
                formatter.write_dl(sections[title])

    def invoke(self, ctx: click.Context) -> Any:
        ctx.params = {name: on for name, on in ctx.params.items() if on is not None and on != ()}
        return super().invoke(ctx)


def with_options(options: Iterable[Option], lists: bool = False) -> Callable[[Callback], Callback]:
    """Give a `Command` some options. With `lists`, each takes the values of a sweep, as text."""

    def decorate(callback: Callback) -> Callback:
        for option in reversed([option for option in options if option.kind.type]):
            help = option.help
            if option.default is not None and option.default is not False:
                help += f" [{shown(option.default)}]"
            settings = _as_list(option) if lists else _as_value(option)
            callback = Section(option.section)(flag(option.name), help=help, **settings)(callback)
        return callback

    return decorate


def _as_value(option: Option) -> dict[str, Any]:
    metavar, kind, check = option.kind
    if kind is bool:
        return {"is_flag": True, "default": None}
    if kind is list:
        return {"metavar": metavar, "multiple": True}
    return {
        "metavar": metavar,
        "type": output_file if option.kind is TABLE else kind,
        "callback": lambda _, __, value: None if value is None else check(option.name, value),
    }


def _as_list(option: Option) -> dict[str, Any]:
    if option.kind.type is bool:
        return {"metavar": "[no,yes]", "multiple": True, "is_flag": False, "flag_value": "yes"}
    return {"metavar": f"{option.kind.metavar.removesuffix('|FILE')},...", "multiple": True}


def graph_argument(callback: Callback) -> Callback:
    """GRAPH, as `graph_path`, and the options for reading it."""
    return click.argument("graph_path", metavar="GRAPH")(with_options(GRAPH_OPTIONS)(callback))


def launched_world() -> AbstractContextManager[World]:
    """The ranks that the launcher started, or this process alone. Pass it on as `comm`."""
    from distsrc.parallel.collective import collective

    return collective(launched_comm())


def load_graph(world: World, path: str, **reading: Any) -> Graph:
    """Read a graph once a host, with the options of `read_graph`. Collective."""
    from distsrc.engine.sharing import once_a_host
    from distsrc.files.graphs import read_graph

    return once_a_host(world, lambda: read_graph(path, **reading))
