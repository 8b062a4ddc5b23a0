"""What waits for a later round: timers, copies in flight, and the words that those still need."""

import numpy as np

from distsrc.engine.mail.state import (
    KEY,
    LAST_ROUND,
    LOW_HALF,
    RECEIVER,
    ROW,
    TIMER,
    Longs,
    Mail,
    mail_at,
)
from distsrc.native.blocks import view
from distsrc.native.compiled import inline, kernel

MARKED = 1 << 32  # in a message's first word
SLACK = 3  # `words` may grow to this multiple of what is in use
FIND_FIRST, SHIFT, MARK, RENAME = range(4)  # what to do with each key


@inline
def push(mail: Mail, tag: int, key: int) -> None:
    heap, place = mail.distant, mail.distant_count
    while place and heap[2 * ((place - 1) >> 1)] > tag:
        parent = (place - 1) >> 1
        heap[2 * place], heap[2 * place + 1] = heap[2 * parent], heap[2 * parent + 1]
        place = parent
    heap[2 * place], heap[2 * place + 1] = tag, key
    mail.distant_count += 1
    mail.distant_copies += key != TIMER


@inline
def pop(mail: Mail) -> tuple[int, int]:
    """The earliest tag, and its key."""
    mail.distant_count -= 1
    heap, count, place = mail.distant, mail.distant_count, 0
    tag, key = heap[0], heap[1]
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += heap[2 * child + 2] < heap[2 * child]
        if heap[2 * count] <= heap[2 * child]:
            break
        heap[2 * place], heap[2 * place + 1] = heap[2 * child], heap[2 * child + 1]
        place = child
    heap[2 * place], heap[2 * place + 1] = heap[2 * count], heap[2 * count + 1]
    mail.distant_copies -= key != TIMER
    return tag, key


@kernel
def plan_restarts(address: int) -> None:
    mail = mail_at(address)
    for node in range(mail.size):
        if mail.restarts[node] <= LAST_ROUND and mail.room >= 0:
            push(mail, mail.restarts[node] << 32 | node, TIMER)
        mail.room -= 16 * (mail.restarts[node] <= LAST_ROUND)


@kernel
def close_round(address: int) -> None:
    """File the timers that the nodes have set, free what they have read, and see what is left."""
    mail = mail_at(address)
    if mail.room < 0:
        mail.failed = True
        return
    timers, round, kept = mail.timers, mail.round, 0
    for place in range(mail.timer_count):
        tag = timers[place]
        if mail.has_crashes and round < mail.crashes[tag & RECEIVER] <= tag >> 32:
            continue
        if tag >> 32 == round + 1:
            timers[kept] = tag
            kept += 1
        else:
            push(mail, tag, TIMER)
    mail.timer_count = kept

    is_waiting = mail.in_flight + mail.distant_copies + mail.recent_copies > 0
    if not is_waiting and not mail.posted:
        mail.word_count = 0
    elif mail.word_count > min(SLACK * mail.live_words, mail.live_words + mail.room // 16):
        first = _visit_keys(mail, FIND_FIRST, 0) if is_waiting else mail.outbox[KEY] & LOW_HALF
        if 2 * first > mail.word_count or not is_waiting:
            _slide(mail, first, is_waiting)
        else:
            _compact(mail)
    mail.busy = is_waiting or mail.posted + kept + mail.distant_count > 0
    mail.room = mail.capacity - 8 * (mail.word_count + ROW * mail.posted + kept)
    mail.room -= 16 * (mail.in_flight + mail.distant_count)


@inline
def _slide(mail: Mail, first: int, is_waiting: bool) -> None:
    """Drop the words before the first that is in use."""
    words, outbox, kept = mail.words, mail.outbox, view(mail.words, first, np.int64)
    mail.live_words = mail.word_count = mail.word_count - first
    for place in range(mail.word_count):
        words[place] = kept[place]
    if is_waiting:
        _visit_keys(mail, SHIFT, first)
    else:
        for row in range(mail.posted):
            outbox[ROW * row + KEY] -= first


@inline
def _compact(mail: Mail) -> None:
    """Mark and compact. For a while, a message's first word also holds its new place, plus 1."""
    words = mail.words
    _visit_keys(mail, MARK, 0)
    place = live = 0
    while place < mail.word_count:
        length = words[place] & LOW_HALF
        if words[place] >= MARKED:
            words[place] = (live + 1) << 32 | length
            live += length
        place += length
    _visit_keys(mail, RENAME, 0)
    place = 0
    while place < mail.word_count:
        length, new = words[place] & LOW_HALF, (words[place] >> 32) - 1
        if new >= 0:
            words[new] = length
            for word in range(1, length):
                words[new + word] = words[place + word]
        place += length
    mail.live_words = mail.word_count = live


@inline
def _visit_keys(mail: Mail, action: int, shift: int) -> int:
    """Returns the first place in `words` that any key had."""
    recent = mail.ages * (mail.size + mail.ghost_count) if mail.recent_copies else 0
    timed = mail.distant_count if mail.distant_copies else 0
    return min(
        _visit(mail.words, view(mail.outbox, KEY, np.int64), mail.posted, ROW, 0, action, shift),
        _visit(mail.words, mail.keys, mail.in_flight, 1, 0, action, shift),
        _visit(mail.words, view(mail.distant, 1, np.int64), timed, 2, 0, action, shift),
        _visit(mail.words, mail.recent, recent, 1, -1, action, shift),
    )


@inline
def _visit(
    words: Longs, keys: Longs, count: int, step: int, flip: int, action: int, shift: int
) -> int:
    first = LOW_HALF
    for place in range(count):
        key = keys[step * place] ^ flip
        first = min(first, key & LOW_HALF)
        if key == TIMER or action == FIND_FIRST:
            continue
        if action == MARK:
            words[key & LOW_HALF] |= MARKED
        elif action == SHIFT:
            keys[step * place] = key - shift ^ flip
        else:
            keys[step * place] = (key & ~LOW_HALF) + (words[key & LOW_HALF] >> 32) - 1 ^ flip
    return first
