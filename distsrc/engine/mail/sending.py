"""The first half of a round: counting what was sent, and putting a copy on each link.

A link's faults are applied on the shard of its receiver.
"""

from distsrc.engine.mail.state import (
    BYTES,
    ENDS,
    EVERYONE,
    IDS,
    KEY,
    LAST_ROUND,
    LOST,
    LOW_HALF,
    OPENS,
    RECEIVER,
    ROW,
    Mail,
    is_down,
    mail_at,
)
from distsrc.engine.network.links import DROPPED, Links, fate, round_key
from distsrc.native.compiled import inline, kernel

PULL_SHARE = 5  # with a copy on more than one link in so many, it is quicker to read every link
LATE_PULL_SHARE = 2  # the same under loss or delay, where a pull hashes every link for some rounds
COPY_BYTES = 40  # in flight, due, and in an inbox


@kernel
def depart(address: int) -> None:
    """Begin a round. Count the own nodes' messages, and drop those of the nodes that are down."""
    mail = mail_at(address)
    mail.round += 1
    outbox, degrees, indptr, sent_bytes = mail.outbox, mail.degrees, mail.indptr, mail.sent_bytes
    kept = active = id_messages = total = largest = copies = broadcasts = 0
    crossing, crossings = mail.due_tags, 0
    last, size_of_shard, has_crashes = -1, mail.size, mail.has_crashes
    for row in range(0, ROW * mail.posted, ROW):
        sender, target = outbox[row + ENDS] >> 32, outbox[row + ENDS] & LOW_HALF
        if not degrees[sender] or (has_crashes and is_down(mail, sender)):
            continue
        links, size = degrees[sender] if target == EVERYONE else 1, outbox[row + BYTES]
        here = indptr[sender + 1] - indptr[sender] if target == EVERYONE else target < size_of_shard
        copies, crossing[crossings] = copies + here, kept
        crossings += here < links
        broadcasts += target == EVERYONE
        active, last = active + (sender != last), sender
        id_messages += links * outbox[row + IDS]
        total, largest = total + links * size, max(largest, size)
        sent_bytes[sender] += links * size
        if ROW * kept != row:
            for column in range(ROW):
                outbox[ROW * kept + column] = outbox[row + column]
        kept += 1
    mail.posted, mail.copy_count, mail.is_regular = kept, copies, kept == active == broadcasts
    mail.crossing_count = crossings
    mail.active, mail.id_messages, mail.bytes = active, id_messages, total
    mail.largest_message, mail.has_ghosts, mail.dropped = largest, False, 0


@kernel
def dispatch(address: int) -> None:
    """Put the copies for own nodes in flight, unless the receivers are to pull them."""
    mail = mail_at(address)
    arcs = mail.row_starts[mail.size]
    share = PULL_SHARE if mail.is_direct else LATE_PULL_SHARE
    is_dense = share * mail.copy_count > arcs + mail.size
    mail.pulls = is_dense and mail.is_regular != 0 and mail.ages != 0
    copies = mail.copy_count + mail.recent_copies
    size = 16 * arcs if mail.pulls and mail.is_direct else COPY_BYTES * copies
    mail.room -= max(size, mail.copy_bytes * copies, 8 * arcs * (mail.recent_copies > 0))
    mail.first_new, mail.envelopes = mail.in_flight, mail.copy_count
    if mail.room < 0:
        mail.failed = True
    elif not mail.pulls:
        _fan_out(mail)
        if mail.loss or mail.delay:
            _draw_fates(mail)
    mail.work = mail.envelopes


@inline
def _fan_out(mail: Mail) -> None:
    outbox, indptr, indices = mail.outbox, mail.indptr, mail.indices
    tags, keys, count = mail.tags, mail.keys, mail.in_flight
    opening, first, end = mail.round << 32 | OPENS, count, ROW * mail.posted
    messages = 0  # of one sender
    for row in range(0, end, ROW):
        sender, target = outbox[row + ENDS] >> 32, outbox[row + ENDS] & LOW_HALF
        key = outbox[row + KEY]
        if target == EVERYONE:
            for arc in range(indptr[sender], indptr[sender + 1]):
                tags[count], keys[count] = opening | indices[arc], key
                count += 1
        else:
            tags[count], keys[count] = opening | target, key
            count += target < mail.size
        messages += 1
        if row + ROW == end or outbox[row + ROW + ENDS] >> 32 != sender:
            repeats = _join_envelopes(mail, sender, first, count) if messages > 1 else 0
            mail.envelopes -= repeats
            if mail.counts_envelopes:
                mail.sent[sender] += count - first - repeats
            first, messages = count, 0
    mail.in_flight = count


@inline
def _join_envelopes(mail: Mail, sender: int, first: int, end: int) -> int:
    """Of one sender's copies, count those that are not the first on their link."""
    tags, last_envelope, envelope = mail.tags, mail.last_envelope, mail.round << 32 | sender
    repeats = 0
    for copy in range(first, end):
        is_repeat = last_envelope[tags[copy] & RECEIVER] == envelope
        last_envelope[tags[copy] & RECEIVER] = envelope
        tags[copy] -= OPENS * is_repeat
        repeats += is_repeat
    return repeats


@inline
def _draw_fates(mail: Mail) -> None:
    links, tags, keys, nodes = (
        Links(mail.loss, mail.delay, mail.seed),
        mail.tags,
        mail.keys,
        mail.nodes,
    )
    key, longest, dropped = round_key(links, mail.round), LAST_ROUND - mail.round, 0
    receivers = mail.due_tags  # looked up first, which lets the hashing run on vectors
    for copy in range(mail.first_new, mail.in_flight):
        receivers[copy] = nodes[tags[copy] & RECEIVER]
    for copy in range(mail.first_new, mail.in_flight):
        tag = tags[copy]
        held = fate(links, key, keys[copy] >> 32, receivers[copy])
        dropped += (held == DROPPED) & (tag & OPENS != 0)
        tags[copy] = LOST if held == DROPPED else tag + (min(held, longest) << 32)
    mail.dropped = dropped
