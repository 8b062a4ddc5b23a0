"""Every candidate's shortest-path tree to the sensors."""
