"""From the outbox of a shard's nodes, over the links, to their inboxes, for any `Node` class."""
