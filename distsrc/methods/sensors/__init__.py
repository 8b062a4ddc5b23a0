"""Estimators that start from the times at which sensors were reached."""
