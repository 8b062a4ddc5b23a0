"""The SIR simulator's outbreak sizes against those of NDlib and EoN, on a graph with cycles."""

import random
import sys

import EoN
import networkx as nx
import numpy as np
from ndlib.models.epidemics import SIRModel
from ndlib.models.ModelConfig import Configuration
from scipy import stats

import distsrc

RUNS, STEPS, INFECT, RECOVER = 2000, 5, 0.3, 0.2
GRAPH = nx.karate_club_graph()


def ndlib_counts(seed):
    model, settings = SIRModel(GRAPH, seed=seed), Configuration()
    settings.add_model_parameter("beta", INFECT)
    settings.add_model_parameter("gamma", RECOVER)
    settings.add_model_initial_configuration("Infected", [5])
    model.set_initial_status(settings)
    for _ in range(STEPS + 1):  # the first only reports the start
        counts = model.iteration()["node_count"]
    return counts[1], counts[2]


def eon_final_size():
    """EoN's discrete model is the one in which every node recovers after one slot."""
    return EoN.basic_discrete_SIR(GRAPH, INFECT, initial_infecteds=[5])[3][-1]


def main():
    random.seed(0)
    graph = distsrc.as_graph(GRAPH)

    def ours(**options):
        for seed in range(RUNS):
            run = distsrc.simulate_sir(graph, 5, infect=INFECT, seed=seed, **options)
            yield len(run.infected), len(run.recovered)

    infected, recovered = zip(*ours(recover=RECOVER, steps=STEPS), strict=True)
    their_infected, their_recovered = zip(*map(ndlib_counts, range(RUNS)), strict=True)
    samples = {
        "infected, NDlib": (infected, their_infected),
        "recovered, NDlib": (recovered, their_recovered),
        "final size, EoN": (
            [size for _, size in ours(recover=1)],
            [eon_final_size() for _ in range(RUNS)],
        ),
    }
    agree = True
    for name, (mine, theirs) in samples.items():
        p_value = stats.ks_2samp(mine, theirs).pvalue
        print(f"{name}: means {np.mean(mine):.2f} and {np.mean(theirs):.2f}, p = {p_value:.2f}")
        agree &= p_value > 0.001
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
