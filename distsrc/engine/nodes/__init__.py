"""Per-node programs: the `Node` class, and what runs it."""
