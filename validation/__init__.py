"""Simulation studies of bgms, through its public API. docs/validation.md has their results."""
