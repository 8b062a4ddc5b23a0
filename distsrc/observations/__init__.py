"""What was seen of an outbreak."""
