"""Files that say which nodes were infected, and other lists of nodes."""

from distsrc.files.input_file import FilePath, shown
from distsrc.files.tables import Table, node_table
from distsrc.graph.adapters import GraphLike, as_graph
from distsrc.graph.labels import Label
from distsrc.observations.records import Snapshot

_STATES = {
    **dict.fromkeys(["s", "susceptible", "healthy"], "S"),
    **dict.fromkeys(["i", "infected", "infectious", "infective"], "I"),
    **dict.fromkeys(["r", "recovered", "removed"], "R"),
}
_ANSWERS = {
    **dict.fromkeys(["0", "no", "n", "false"], "S"),
    **dict.fromkeys(["1", "yes", "y", "true"], "I"),
}


def read_snapshot(path: FilePath, graph: GraphLike) -> Snapshot:
    r"""Read the infected nodes: one label a line, or a table with `node` and perhaps `state`.

    Parameters
    ----------
    path
        Text, CSV, TSV or a workbook. A state is S, I or R, or one of those words in full.
    graph
        The graph whose nodes the file names. The result holds its own labels.

    Examples
    --------
    >>> import networkx, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cases.csv")
    ...     _ = path.write_text("Node;State\n0;I\n1;recovered\n2;S\n")
    ...     read_snapshot(path, networkx.path_graph(3))
    Snapshot(infected=[0], recovered=[1], susceptible=[])
    """
    headings = "state status compartment sirstate nodestate infectionstatus infected isinfected"
    with node_table(path, as_graph(graph), state=headings) as table:
        state_of: dict[Label, str] = {}
        for row, (label, state) in enumerate(zip(table.labels(), _states(table), strict=True)):
            if state_of.setdefault(label, state) != state:
                cause = f"the node {str(label)!r} is {state} here and {state_of[label]} above"
                raise table.rows.error(row, cause)
        infected, recovered = (
            [label for label, state in state_of.items() if state == wanted] for wanted in "IR"
        )
        if not infected:
            raise table.rows.file.error("no infected node is listed")
        return Snapshot(infected, recovered)


def _states(table: Table) -> list[str]:
    if "state" not in table.places:
        if unused := table.unused_headings():
            table.rows.file.remark(
                f"no column is called 'state', so every row counts as infected and "
                f"{shown(', '.join(unused))} is unused"
            )
        return ["I"] * len(table.rows)
    asks = table.header and "infected" in table.header[table.places["state"]].casefold()
    meanings = _STATES | _ANSWERS if asks else _STATES
    words = table.strings("state")
    states = [meanings.get(word.casefold(), "") for word in words]
    if not all(states):
        row = states.index("")
        expected = "yes or no" if asks else "S, I or R (susceptible, infected or recovered)"
        hint = "" if table.header else "; a list has one label a line"
        raise table.rows.error(row, f"the state {shown(words[row])} is not {expected}{hint}")
    return states


def read_nodes(path: FilePath, graph: GraphLike) -> list[Label]:
    """Read one label a line, or a table's column `node`. A repeat is left out."""
    with node_table(path, as_graph(graph)) as table:
        return list(dict.fromkeys(table.labels()))


def read_rounds(path: FilePath, graph: GraphLike) -> dict[Label, int]:
    """Read a table of `node` and `round`, such as a schedule of crashes."""
    with node_table(path, as_graph(graph), round="round crashround step time") as table:
        labels = table.labels()
        if not labels:
            return {}
        table.require("round")
        rounds = table.numbers("round")
        cause = "the round in {} is not a whole number from 0 to 2^53"
        table.rows.refuse((rounds < 0) | (rounds % 1 > 0) | (rounds > 2**53), cause)
        round_of: dict[Label, int] = {}
        for row, (label, number) in enumerate(zip(labels, map(int, rounds), strict=True)):
            if round_of.setdefault(label, number) != number:
                raise table.rows.error(row, f"the node {str(label)!r} has another round above")
        return round_of
