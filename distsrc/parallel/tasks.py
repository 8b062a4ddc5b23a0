"""Tasks of uneven length, shared among the ranks, with their results handed over as they finish."""

from collections.abc import Callable, Sequence

from distsrc.parallel.world import Item, Value, World


def stream(
    world: World,
    task: Callable[[Item], Value],
    items: Sequence[Item],
    keep: Callable[[Value], None],
) -> None:
    """Call `keep` on rank 0 with each item's msgpack result, in order and early. Collective.

    An `InputError` from either function stops the work, and is raised on every rank.
    """
    if world.size == 1:
        for item in items:
            keep(task(item))
        return
    from distsrc.parallel.task_queue import TaskQueue  # which needs an MPI library

    TaskQueue(world, len(items)).work(lambda number: task(items[number]), keep)
