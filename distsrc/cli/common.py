"""What the commands share: their common options, their world and their graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from distsrc.errors import InputError
from distsrc.parallel.launcher import launched_comm

if TYPE_CHECKING:
    from distsrc.graph.graph import Graph
    from distsrc.parallel.world import World

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of a report."
)


class Section:
    """A heading in a command's help. Call it as you would `click.option`."""

    def __init__(self, title: str) -> None:
        self.title = title

    def __call__(self, *names: str, **settings: Any) -> Callable[[Command], Command]:
        return click.option(*names, cls=_SectionedOption, section=self.title, **settings)


class _SectionedOption(click.Option):
    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "section", "Other"), []).append(record)
        for title in sorted(sections, key=lambda title: title == "Other"):
            with formatter.section(title):
                formatter.write_dl(sections[title])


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


def refuse_overwriting(inputs: Iterable[str | None], outputs: Iterable[Any]) -> None:
    """No output may replace an input, or another output. Entries that are not paths are ignored."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in outputs:
        if isinstance(path, str):
            if Path(path).resolve() in taken:
                raise InputError(f"{path} is named twice, and writing it would lose its contents")
            taken.add(Path(path).resolve())


def graph_argument(command: Command) -> Command:
    """GRAPH and the options for reading it, as `graph_path`, `format` and `columns`."""
    for decorate in (
        click.option(
            "--columns",
            metavar="A,B",
            help="An edge table's endpoint columns, by name or by number from 1.",
        ),
        click.option("--format", metavar="NAME", help="The graph's format, if the guess is wrong."),
        click.argument("graph_path", metavar="GRAPH"),
    ):
        command = decorate(command)
    return command


def launched_world() -> AbstractContextManager[World]:
    """The ranks that the launcher started, or this process alone. Pass it on as `comm`."""
    from distsrc.parallel.collective import collective

    return collective(launched_comm())


def load_graph(world: World, path: str, whole: bool = True, **reading: Any) -> Graph:
    """Read a graph once a host, with the options of `read_graph`. Collective.

    Unless the ranks need the `whole` graph, each reads only its part of a stored one.
    """
    from distsrc.engine.sharing import once_a_host
    from distsrc.files.graphs import read_graph

    return once_a_host(world, lambda: read_graph(path, **reading), whole)
