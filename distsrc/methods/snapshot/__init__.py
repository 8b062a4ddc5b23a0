"""Estimators that start from a snapshot of the infected nodes."""
