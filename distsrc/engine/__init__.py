"""A graph cut into shards, and the round loop on which protocols run."""
