"""`Node` classes that declare their message and state, and so can be compiled."""
