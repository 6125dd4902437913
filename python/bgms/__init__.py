"""Bayesian graphical models for ordinal, continuous and mixed data."""
