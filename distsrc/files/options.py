"""The readers' keywords, from which the commands make their options."""

from distsrc.options import Option, choice, section, text

TIME_UNITS = "milliseconds", "seconds", "minutes", "hours", "days", "weeks"

# Of `read_graph`, but for the edge attributes: those are options of the methods that use them.
GRAPH_OPTIONS = section(
    "Reading the graph",
    Option("format", text("NAME"), "The graph's format, if the guess is wrong."),
    Option(
        "columns", text("A,B"), "An edge table's endpoint columns, by name or by number from 1."
    ),
    Option(
        "missing",
        text("CODE"),
        "A code that means no node, or never, such as NA or -1. With none, every value is real.",
    ),
)

_TIME_UNIT = Option(
    "time_unit",
    choice(*TIME_UNITS)._replace(metavar="UNIT"),
    "For dates, the unit of --mean, from milliseconds to weeks. [days]",
)

# Of `read_snapshot` and `read_arrivals`, by the option that names the file.
# Both also take `missing`.
OBSERVATION_OPTIONS: dict[str, tuple[Option, ...]] = {
    "infected": (),
    "arrivals": section("Reading the observations", _TIME_UNIT),
}
