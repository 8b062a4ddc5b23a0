"""Rounds in which many nodes broadcast once. Each receiver reads its neighbours' keys, as in the
product of a sparse matrix and a vector, so no copy is ever sorted.

Keys are held as their complements, so that fresh memory holds none.
"""

from distsrc.engine.mail.state import ENDS, KEY, LOW_HALF, ROW, Mail, is_down
from distsrc.engine.network.links import DROPPED, Links, fate, round_key
from distsrc.native.compiled import inline

DROPPED_NOW = 62  # a bit of a link's fates


@inline
def pull(mail: Mail) -> None:
    """Where every message arrives at once."""
    outbox, recent, inbox = mail.outbox, mail.recent, mail.inbox
    row_starts, row_ends, ends = mail.row_starts, mail.row_ends, mail.cursors
    for node in range(mail.size + mail.ghost_count):
        recent[node] = 0
    for row in range(0, ROW * mail.posted, ROW):
        recent[outbox[row + ENDS] >> 32] = ~outbox[row + KEY]
    count = 0
    if mail.copy_count == row_starts[mail.size]:
        for arc in range(mail.copy_count):
            inbox[arc] = ~recent[row_ends[arc]]
        for node in range(mail.size):
            ends[node] = row_starts[node + 1]
    else:
        # One flat loop, since the end of each short row would be a mispredicted branch.
        counts = mail.due_tags
        for arc in range(row_starts[mail.size]):
            counts[arc] = count
            inbox[count] = key = ~recent[row_ends[arc]]
            count += key >= 0
        _note_ends(mail, count)


@inline
def pull_late(mail: Mail) -> None:
    """Under loss and delay. `recent` has a key for each node and age.

    Byte w of a link's fates tells which of those, oldest first, will arrive w rounds from now.
    """
    ages, outbox, recent = mail.ages, mail.outbox, mail.recent
    nodes = mail.size + mail.ghost_count
    for place in range(ages * nodes - 1):
        recent[place] = recent[place + 1]
    for node in range(nodes):
        recent[ages * node + ages - 1] = 0
    if mail.pulls:
        for row in range(0, ROW * mail.posted, ROW):
            recent[ages * (outbox[row + ENDS] >> 32) + ages - 1] = ~outbox[row + KEY]
    _draw_fates(mail)

    # With a constant, the inner loop is unrolled.
    if ages == 1:
        count, dropped = _gather(mail, 1)
    elif ages == 2:
        count, dropped = _gather(mail, 2)
    elif ages == 3:
        count, dropped = _gather(mail, 3)
    else:
        count, dropped = _gather(mail, ages)
    _note_ends(mail, count)
    mail.dropped += dropped
    mail.recent_copies += mail.pulls * mail.copy_count - dropped - count
    if not mail.recent_copies:
        for place in range(ages * nodes):
            recent[place] = 0


@inline
def _gather(mail: Mail, ages: int) -> tuple[int, int]:
    """Count the keys that arrive, and the copies of this round that are dropped."""
    recent, inbox, fates = mail.recent, mail.inbox, mail.link_fates
    row_ends, counts = mail.row_ends, mail.due_tags
    count = dropped = 0
    for arc in range(mail.row_starts[mail.size]):
        counts[arc], bits, oldest = count, fates[arc], ages * row_ends[arc]
        key = -1
        for place in range(ages):
            inbox[count] = key = ~recent[oldest + place]
            count += bits >> place & (key >= 0)
        dropped += bits >> DROPPED_NOW & (key >= 0)
    return count, dropped


@inline
def _draw_fates(mail: Mail) -> None:
    """Of every link, in use or not, which lets the loop run on vectors."""
    ends, fates, arcs = mail.link_ends, mail.link_fates, mail.row_starts[mail.size]
    if not ends[0]:
        for node in range(mail.size):
            for arc in range(mail.row_starts[node], mail.row_starts[node + 1]):
                ends[arc] = mail.nodes[mail.row_ends[arc]] << 32 | mail.nodes[node]
    links = Links(mail.loss, mail.delay, mail.seed)
    key = round_key(links, mail.round)
    for arc in range(arcs):
        held = fate(links, key, ends[arc] >> 32, ends[arc] & LOW_HALF)
        bit = DROPPED_NOW if held == DROPPED else 8 * held + links.delay - held
        fates[arc] = (fates[arc] & ~(1 << DROPPED_NOW)) >> 8 | 1 << bit


@inline
def _note_ends(mail: Mail, count: int) -> None:
    counts, row_starts, ends = mail.due_tags, mail.row_starts, mail.cursors
    counts[row_starts[mail.size]] = count
    for node in range(mail.size):
        ends[node] = counts[row_starts[node + 1]]


@inline
def list_receivers(mail: Mail) -> None:
    """After a pull, which leaves the end of each node's keys in `cursors`."""
    receivers, starts, ends = mail.receivers, mail.inbox_starts, mail.inbox_ends
    cursors, marks, has_crashes = mail.cursors, mail.marks, mail.has_crashes
    start = listed = 0
    for node in range(mail.size):
        end, cursors[node] = cursors[node], 0
        receivers[listed], starts[listed], ends[listed] = node, start, end
        is_due = (end > start) | marks[node >> 6] >> (node & 63) & 1
        listed += 0 if has_crashes and is_down(mail, node) else is_due
        start = end
    mail.receiver_count = listed
    for word in range(mail.size // 64 + 1):
        marks[word] = mail.group_marks[word >> 6] = 0


@inline
def add_to_due(mail: Mail, due: int) -> int:
    """After a pull, put its copies behind those that were pushed. Returns the count of all."""
    start = 0
    for node in range(mail.size):
        for copy in range(start, mail.cursors[node]):
            mail.due_tags[due + copy], mail.due_keys[due + copy] = node, mail.inbox[copy]
        start, mail.cursors[node] = mail.cursors[node], 0
    return due + start
