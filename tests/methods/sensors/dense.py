"""The sensor scores by their definitions, with whole matrices and exact path lengths."""

from fractions import Fraction
from itertools import pairwise

import networkx as nx
import numpy as np

NOISE_LEVELS = 0, 0.5, 2, 8, 64


def length(graph, weight, tail, head):
    return Fraction(str(graph[tail][head][weight])) if weight else 1


def paths_from(graph, source, sensors, weight=None):
    """To each sensor, the shortest path that comes first in label order, as a set of edges."""
    if weight is None:
        parents = dict(nx.bfs_predecessors(graph, source, sort_neighbors=sorted))
        paths = [[sensor] for sensor in sensors]
        for path in paths:
            while path[0] != source:
                path.insert(0, parents[path[0]])
    else:
        exact = lambda tail, head, _: length(graph, weight, tail, head)  # noqa: E731
        paths = [min(nx.all_shortest_paths(graph, source, sensor, exact)) for sensor in sensors]
    return [set(pairwise(path)) for path in paths]


def model(graph, source, times, weight=None):
    """The differences in time and in distance, and their covariance for a variance of 1."""
    first, *others = paths = paths_from(graph, source, list(times), weight)
    total = lambda edges: float(sum(length(graph, weight, *edge) for edge in edges))  # noqa: E731
    distances, times = np.array([total(path) for path in paths]), np.array(list(times.values()))
    shared = [[total((first ^ one) & (first ^ other)) for other in others] for one in others]
    shared = np.reshape(shared, (len(others), len(others)))
    return times[1:] - times[0], distances[1:] - distances[0], shared


def published(graph, source, cascades, mean, std, weight=None):
    models = [model(graph, source, times, weight) for times in cascades]
    return sum(mean * h @ np.linalg.solve(std**2 * cov, d - mean * h / 2) for d, h, cov in models)


def likelihood(graph, source, cascades, mean=None, std=None, noise=None, weight=None):
    """The best log-likelihood, and the mean, std and noise that give it."""
    from scipy.linalg import block_diag

    d, h, shared = zip(*(model(graph, source, times, weight) for times in cascades), strict=True)
    errors = block_diag(*(np.eye(len(each)) + 1 for each in d))
    d, h, shared = np.concatenate(d), np.concatenate(h), block_diag(*shared)
    unit = graph.size(weight) / graph.size()
    span = max(np.ptp(list(times.values())) for times in cascades) or 1
    fits = []
    for level in [noise] if noise is not None else [0] if mean and std else NOISE_LEVELS:
        cov = shared + level * unit * errors
        inverse = np.linalg.inv(cov)
        slope = mean or (max(0, d @ inverse @ h / (h @ inverse @ h)) if h.any() else 0)
        residual = (d - slope * h) @ inverse @ (d - slope * h)
        variance = std**2 if std else max(residual / len(d), 1e-12 * span**2 / unit)
        score = -(residual / variance + np.linalg.slogdet(2 * np.pi * variance * cov)[1]) / 2
        fits.append((score, slope, variance**0.5, level))
    return max(fits, key=lambda fit: fit[0])


def start(graph, source, times, mean, noise, weight=None):
    """The generalised least-squares estimate of the start time."""
    paths = paths_from(graph, source, list(times), weight)
    total = lambda edges: float(sum(length(graph, weight, *edge) for edge in edges))  # noqa: E731
    shared = np.array([[total(one & other) for other in paths] for one in paths])
    # A constant added to the covariance changes no weight, and keeps it from being singular.
    cov = shared + 1 + noise * graph.size(weight) / graph.size() * np.eye(len(paths))
    weights = np.linalg.solve(cov, np.ones(len(paths)))
    return weights @ (np.array(list(times.values())) - mean * shared.diagonal()) / weights.sum()
