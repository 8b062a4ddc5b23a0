"""Edge tables, whose layout has to be worked out."""
