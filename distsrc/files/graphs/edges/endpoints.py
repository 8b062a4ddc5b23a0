"""The nodes that a table's cells name, where some cells may name none or be misspelt."""

import re
from collections.abc import Sequence

import numpy as np

from distsrc.files.graphs.edges.headings import infector_side
from distsrc.files.graphs.edges.layout import Layout
from distsrc.files.graphs.named import number_texts
from distsrc.files.input_file import shown
from distsrc.files.text import spellings
from distsrc.files.text.numbering import number_cells
from distsrc.files.text.rows import Rows, lengths_of, places_of
from distsrc.files.text.scanning import LENGTH_BITS, first_empty
from distsrc.files.text.spellings import NO_CODE, missing_option
from distsrc.graph.labels import MISSING, Label, Labels
from distsrc.native.arrays import Ints
from distsrc.notices import counted

GRAPH_ONLY = "node="  # before a code that is not to apply to the observations
_AS_OPTION = {NO_CODE: NO_CODE.upper(), "0": f"{GRAPH_ONLY}0"}  # 0 is an ordinary time or count
COMPARED = 1000  # the labels that a code is compared with


def read_ends(rows: Rows, layout: Layout, given: list[str]) -> tuple[Rows, Labels, Ints]:
    """The rows that have both ends, the labels, and the ends' nodes, row by row.

    A row with one end, such as that of an index case, gives a node but no edge.
    """
    cells = rows.columns(*layout.ends)
    places = " and ".join(str(end + 1) for end in layout.ends)
    cause = f"expected an edge's two nodes in columns {places}, not {{}}"
    if first_empty(cells) >= 0:
        short = rows[rows.widths <= max(layout.ends)]
        short.refuse(~short.padded(), cause)
    labels, nodes = read_labels(rows, cells, given, layout)
    if nodes.min() != MISSING:
        return rows, labels, nodes

    pairs = nodes.reshape(-1, 2)
    whole = np.minimum(nodes[0::2], nodes[1::2]) != MISSING
    if not whole.any():
        rows.refuse(~whole, cause)
    # A title or a footnote stands alone in its row too, but it is not like the labels.
    linked = np.unique(pairs[whole])
    if len(alone := np.setdiff1d(pairs[rows.widths == 1], np.append(linked, MISSING))):
        kinds = set(map(_kind, labels.take(linked))) if layout.header else set()
        notes = alone[[_kind(label) not in kinds for label in labels.take(alone)]]
        rows.refuse(np.isin(pairs.max(axis=1), notes), f"{cause}; remove it if it is a note")
    lacking, line = counted(int((~whole).sum()), "row"), rows.lines[whole.argmin()]
    rows.file.remark(f"made no edge of {lacking} with an end missing, as on line {line}")
    return rows[whole], labels, pairs[whole].reshape(-1)


def _kind(label: Label) -> tuple[bool, bool, bool]:
    text = str(label)
    return text.isdecimal(), spellings.has_digit(text), " " in text


def read_labels(
    rows: Rows, cells: Ints, given: list[str], layout: Layout | None = None
) -> tuple[Labels, Ints]:
    """The labels of some cells, and each cell's node or else `MISSING`.

    Given a `layout`, the cells alternate between its two ends.
    """
    if first_empty(cells) < 0:
        labels, nodes = number_cells(rows, cells)
    else:
        if not (filled := lengths_of(cells) > 0).any():
            raise rows.error(0, "the columns of the edges' ends are empty")
        nodes = np.full(len(cells), MISSING, np.int32)
        labels, nodes[filled] = number_cells(rows, cells[filled])

    trusted = NO_CODE in given or _is_literal(rows, cells)
    codes = _present(labels, [code.removeprefix(GRAPH_ONLY) for code in given if code != NO_CODE])
    for code in [code for code in codes if _is_in_sequence(code, labels, nodes)]:
        rows.file.remark(f"--missing was not applied to {code}, a node like those before it")
        codes.remove(code)
    if not trusted:
        codes += [code for code in spellings.codes_among(labels) if _is_blank(code, labels, nodes)]
    if codes := sorted(set(codes)):
        rows.file.remark(f"{' and '.join(map(shown, codes))} stood for no node")
        texts = [None if text in codes else text for text in labels.texts()]
        labels, nodes = _respelled(nodes, texts)
    if (numbers := spellings.whole_numbers(labels)) and not _is_literal(rows, cells):
        rows.file.remark("numbers such as 2.0 and 1e+05 were read as whole numbers")
        labels, nodes = _respelled(nodes, numbers)
    alike = spellings.lookalikes(labels)
    if not trusted:
        _check_codes(rows, cells, labels, nodes, given, layout)
        if slip := spellings.find_slip(labels, alike):
            raise rows.cell_error(
                _first_cell(cells, labels, nodes, slip[0]),
                f"{slip[1]}; mend the file, or keep labels as written with --missing {NO_CODE}",
            )
    if alike:
        rows.file.remark("{!a} and {!a} look alike, but are two nodes".format(*alike))
    return labels, nodes


def _is_literal(rows: Rows, cells: Ints) -> bool:
    """Whether every label is quoted below a bare header, which is how we write doubtful ones."""
    if not re.match(rb'source[,\t]target[^\n"]*\n"', rows.text):
        return False
    starts = cells >> LENGTH_BITS
    starts -= rows.array[starts - 1] == ord("'")
    return bool((rows.array[starts - 1] == ord('"')).all())


def _present(labels: Labels, codes: list[str]) -> list[str]:
    """The labels that some codes name. The usual words may come in any case."""
    folded = {code.casefold() for code in codes}
    wanted = [*codes, *(word for word in spellings.WORDS if word.casefold() in folded)]
    wanted += [f"{code}.0" for code in codes]  # as a column with gaps is saved
    found = labels.find(wanted)
    return list(map(str, labels.take(np.unique(found[found != MISSING]))))


def _is_in_sequence(code: str, labels: Labels, nodes: Ints) -> bool:
    """Whether a code such as 9999 is a node by its place, and so meant for the observations."""
    if not code.isdecimal() or not int(code):
        return False
    before, after = labels.find([int(code) - 1, int(code) + 1]) != MISSING
    return bool(before and (after or len(set(_sides(code, labels, nodes))) == 2))


def _sides(code: str, labels: Labels, nodes: Ints) -> list[int]:
    """The column, 0 or 1, of each cell that holds a code."""
    return (np.flatnonzero(nodes == labels.find([code])[0]) % 2).tolist()


def _respelled(nodes: Ints, texts: Sequence[str | None]) -> tuple[Labels, Ints]:
    """Give each label a new text, which may be another's, or none."""
    kept = list(set(texts) - {None})
    labels, places = number_texts(list(map(str, kept)))
    node_of = dict(zip(kept, places.tolist(), strict=True))
    renumbered = np.array([node_of.get(text, MISSING) for text in (*texts, None)], np.int32)
    return labels, renumbered[nodes]


def _others_in_column(code: str, labels: Labels, nodes: Ints) -> list[str]:
    """Some labels of the column that a code is in, or failing that of the other."""
    for column in nodes[_sides(code, labels, nodes)[0] :: 2], nodes:
        some = np.unique(column[:: 1 + len(column) // COMPARED])
        texts = map(str, labels.take(some[some != MISSING]))
        if others := [text for text in texts if text not in spellings.CODES]:
            return others
    return []


def _is_blank(code: str, labels: Labels, nodes: Ints) -> bool:
    """Whether a code surely means no node: it is a word, and the others are numbered."""
    others = _others_in_column(code, labels, nodes)
    return code in spellings.WORDS and bool(others) and all(map(spellings.has_digit, others))


def _could_be_blank(code: str, labels: Labels, nodes: Ints) -> bool:
    if code.isdecimal():  # such as 9999, which would stand on one side only
        sides = _sides(code, labels, nodes)
        return len(sides) > len(set(sides)) == 1
    others = _others_in_column(code, labels, nodes)
    alike = sum(spellings.shape(other) == spellings.shape(code) for other in others)
    return alike < 0.8 * len(others)  # Namibia, among the codes of countries, is a label


def _check_codes(
    rows: Rows,
    cells: Ints,
    labels: Labels,
    nodes: Ints,
    given: list[str],
    layout: Layout | None,
) -> None:
    """Refuse what may mean no node, since as a node it would join those that have no link."""
    codes = [code for code in spellings.codes_among(labels) if _could_be_blank(code, labels, nodes)]
    if strays := spellings.strays_among(labels):
        places = np.flatnonzero(np.isin(nodes, labels.find(strays)))
        # A hub is meant, and so are two names in rows of their own, such as a source and a sink.
        paired = len(strays) == 2 and len(set(places // 2)) == len(places)
        codes += [] if paired or 4 * len(places) >= len(nodes) else strays
    if layout and (infectors := infector_side(layout.header, layout.ends)) is not None:
        cases, others = nodes[1 - infectors :: 2], nodes[infectors::2]
        if all(map(spellings.has_digit, map(str, labels.take(cases[cases != MISSING])))):
            unlisted = map(str, labels.take(np.setdiff1d(others, [MISSING, *cases])))
            zero = None if places_of(layout.header, "infectee") else "0"  # a tree's root is no case
            codes += [text for text in unlisted if text == zero or not spellings.has_digit(text)]
    if codes := list(dict.fromkeys(codes))[:5]:
        option = missing_option(*given, *(_AS_OPTION.get(code, code) for code in codes))
        raise rows.cell_error(
            _first_cell(cells, labels, nodes, codes[0]),
            f"{{}} is unlike the other labels; if it means no node, add {option}, "
            f"and if it is a node, {missing_option(*given, NO_CODE)}",
        )


def _first_cell(cells: Ints, labels: Labels, nodes: Ints, text: str) -> int:
    return int(cells[(nodes == labels.find([text])[0]).argmax()])
