"""Passes along a series of steps, over states and over linear numbers."""
