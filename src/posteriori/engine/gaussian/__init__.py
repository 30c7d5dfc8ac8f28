"""Conditions linear equations with normal noise on the numbers that are observed."""
