"""What links and nodes do to a protocol's messages."""
