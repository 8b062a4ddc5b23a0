"""From a file's text to rows, cells, labels and numbers."""
