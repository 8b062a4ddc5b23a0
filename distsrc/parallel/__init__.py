"""Ranks, launchers, shared memory and tasks. No other package knows MPI."""
