"""Pictures of an estimate and of a run, and the style that all charts share."""
