"""The ways to find a source: their registry, their wrapper, and a file for each."""
