"""Forecasts of a series in time, whose level, trend and season may move."""
