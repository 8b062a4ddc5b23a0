"""A picture of one run's rounds."""

from collections.abc import Mapping, Sequence

from distsrc.files.output import FilePath
from distsrc.plot.style import legend_below, picture, plain_ticks, series

MOST_MARKERS = 40


def plot_trace(trace: Mapping[str, Sequence[int]], path: FilePath) -> None:
    """Draw a protocol's traffic and progress by round, from a result's `trace`."""
    rounds = trace["round"]
    dots = {"clip_on": False} | ({"marker": ""} if len(rounds) > MOST_MARKERS else {})
    with picture(path, 1, 3, panel=(2.3, 2.3)) as (figure, [[traffic, senders, progress]]):
        kinds = {"id_messages": "ID messages", "envelopes": "envelopes", "dropped": "dropped"}
        entries = {
            name: traffic.plot(rounds, trace[column], **series(number) | dots)[0]
            for number, (column, name) in enumerate(kinds.items())
            if number == 0 or any(trace[column])
        }
        legend_below(figure, entries)
        traffic.set_title("Traffic")
        traffic.set_yscale("symlog", linthresh=1, linscale=0.4)
        for axes, column, title in (
            (senders, "active", "Nodes that sent"),
            (progress, "most_ids", "Most IDs at one node"),
        ):
            axes.plot(rounds, trace[column], **series(0) | dots | {"color": "black"})
            axes.set_title(title)
            axes.locator_params("y", integer=True, nbins=5)
        for axes in traffic, senders, progress:
            axes.set(xlabel="round", ylim=(0, max(1, axes.get_ylim()[1])))
            axes.locator_params("x", integer=True, nbins=5)
            plain_ticks(axes.yaxis)
