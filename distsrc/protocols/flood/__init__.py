"""The compiled flood of IDs, on which reverse infection and its kin are built."""
