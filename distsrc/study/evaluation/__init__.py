"""How often methods find the source, over many simulated outbreaks."""
