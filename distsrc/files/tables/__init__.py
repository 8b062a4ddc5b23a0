"""Tables with a row for each node: what each column holds, and its values."""
