"""Compiled protocols beside the interpreter, under faults, on two ranks, and at ten million nodes.

python scripts/benchmarks/compiled.py [--baseline PYTHON] [speed] [ranks] [size]

`--baseline` is the Python of another installation, whose interpreter runs the same classes with no
declarations. By default this one's does. Each time is the best of some whole, warm `run` calls,
with the `results` read.
"""

import argparse
import json
import os
import subprocess
import sys
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

from harness import best_seconds, print_header, print_row, python_json

# isort: split
import numpy as np

import distsrc

NODES, ROUNDS = 100_000, 30
GRAPHS = "barabasi-albert", "watts-strogatz", "grid"
FAULTS = {"loss": 0.1, "delay": 2}
REPEATS = 2  # of the interpreter
LONGEST = 60  # rounds of lowest-label, which on the grid would take the interpreter minutes


class Share(NamedTuple):
    mass: float
    weight: float


def protocols(declared):
    """The same code either way. On these graphs a node's label is its number."""

    def sending(message):
        return {"message": message} if declared else {}

    share = Share if declared else lambda mass, weight: (mass, weight)

    class LowestLabel(distsrc.Node, **sending(int)):
        lowest: int

        def start(self):
            self.lowest = self.number
            self.broadcast(self.lowest)

        def receive(self, inbox):
            lowest = self.lowest
            for _, heard in inbox:
                if heard < lowest:
                    lowest = heard
            if lowest < self.lowest:
                self.lowest = lowest
                self.broadcast(lowest)

        def result(self):
            return self.lowest

    class Averaging(distsrc.Node, **sending(float)):
        value: float

        def start(self):
            self.value = float(self.number % 5)
            self.broadcast(self.value)

        def receive(self, inbox):
            total = self.value
            for _, value in inbox:
                total += value
            self.value = total / (len(inbox) + 1)
            if self.round < ROUNDS:
                self.broadcast(self.value)

        def result(self):
            return self.value

    class PushSum(distsrc.Node, **sending(Share)):
        mass: float
        weight: float

        def start(self):
            self.mass, self.weight = float(self.number % 5), 1.0
            self.wake()

        def receive(self, inbox):
            for _, (mass, weight) in inbox:
                self.mass += mass
                self.weight += weight
            if self.round < ROUNDS:
                self.mass /= 2
                self.weight /= 2
                target = self.neighbors[self.random.randrange(len(self.neighbors))]
                self.send(target, share(self.mass, self.weight))
                self.wake()

        def result(self):
            return self.mass / self.weight

    class Hops(distsrc.Node, **sending(int)):
        hops: int

        def start(self):
            self.hops = 0 if self.input else -1
            if self.input:
                self.broadcast(1)

        def receive(self, inbox):
            if self.hops < 0:
                self.hops = inbox[0][1]
                self.broadcast(self.hops + 1)

        def result(self):
            return self.hops

    return {cls.__name__: cls for cls in (LowestLabel, Averaging, PushSum, Hops)}


def rates(declared, repeats, faults):
    """Messages a second, by graph and protocol."""
    found = {}
    for family in GRAPHS:
        graph = distsrc.generate(family, nodes=NODES)
        for name, protocol in protocols(declared).items():
            options = faults | {"max_rounds": LONGEST if name == "LowestLabel" else None}
            runs = []

            def run(graph=graph, protocol=protocol, options=options, runs=runs):
                done = distsrc.run(graph, protocol, {0: True}, **options)
                runs.append((done.traffic.id_messages, len(done.results)))

            distsrc.run(distsrc.generate(family, nodes=100), protocol, {0: True}, **faults)
            seconds = best_seconds(run, repeats)
            found[f"{family}, {name}"] = runs[0][0] / seconds
    return found


def product_rate(family):
    matrix = distsrc.generate(family, nodes=NODES).to_scipy()
    vector = np.ones(matrix.shape[0])
    return matrix.nnz / best_seconds(lambda: matrix @ vector, 50)


def speed(baseline):
    command = [baseline, __file__, "--job", "interpreted"]
    slow = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    quick, faulty = rates(True, 5, {}), rates(True, 5, FAULTS)
    limits = {family: product_rate(family) for family in GRAPHS}
    print_header(
        *("graph, protocol", "interpreted, M messages/s", "compiled", "ratio"),
        *("with loss and delay", "ratio", "share of fault-free", "share of SciPy's product"),
    )
    rows = []
    for case, rate in quick.items():
        limit, both = limits[case.split(",")[0]], faulty[case]
        rows.append([slow[case] / 1e6, rate / 1e6, rate / slow[case], both / 1e6])
        rows[-1] += [both / slow[case], both / rate, rate / limit]
        print_row(case, *rows[-1])
    print_row("geometric mean", *map(geometric_mean, zip(*rows, strict=True)))
    print("\nSciPy, M entries/s:", {family: round(rate / 1e6) for family, rate in limits.items()})


def on_ranks():
    """A million nodes in a grid, stored in two halves."""
    from mpi4py.MPI import COMM_WORLD as comm

    graph, times = distsrc.read_graph(os.environ["BENCHMARK_GRAPH"]), {}
    for name, protocol in list(protocols(True).items())[:3]:

        def run(protocol=protocol):
            distsrc.run(graph, protocol, max_rounds=LONGEST, comm=comm)

        times[name] = best_seconds(run, 4)
    return times if comm.rank == 0 else None


def ranks(_):
    from distsrc.files.stored import write_stored

    with TemporaryDirectory() as folder:
        path = os.environ["BENCHMARK_GRAPH"] = f"{folder}/grid.dsg"
        np.savetxt(halves := f"{folder}/halves.txt", np.arange(10**6) // 500_000, "%d")
        write_stored(distsrc.generate("grid", nodes=10**6), path, partition=halves)
        one, two = (python_json(__file__, "--job", "ranks", ranks=count) for count in (1, 2))
    print_header("protocol", "1 rank, s", "2 ranks", "speed-up")
    for name in one:
        print_row(name, one[name], two[name], one[name] / two[name])


def at_size():
    graph = distsrc.generate("barabasi-albert", nodes=10**7, degree=10)
    started = process_time()
    done = distsrc.run(graph, protocols(True)["LowestLabel"])
    assert set(done.results.values()) == {0}
    from distsrc.parallel.memory import peak_memory

    counts = graph.node_count, graph.edge_count, done.traffic.id_messages
    return [*counts, process_time() - started, peak_memory() / 1e9]


def size(_):
    print_header("nodes", "edges", "messages", "seconds", "peak GB, with making the graph")
    print_row(*python_json(__file__, "--job", "size"))


def main():
    parts = {"speed": speed, "ranks": ranks, "size": size}
    jobs = {"interpreted": lambda: rates(False, REPEATS, {}), "ranks": on_ranks, "size": at_size}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--baseline", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--job", choices=jobs, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not given.job:
        for name in given.parts or parts:
            parts[name](given.baseline)
            print()
    elif answer := jobs[given.job]():
        print(json.dumps(answer))


if __name__ == "__main__":
    main()
