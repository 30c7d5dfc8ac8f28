"""Searches and suppositions over a few chosen variables, with the rest summed out."""
