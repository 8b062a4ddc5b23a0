"""Experiments: accuracy, scaling, and the published results."""
