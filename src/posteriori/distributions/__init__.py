"""Probability distributions, whose parameters broadcast over a batch."""
