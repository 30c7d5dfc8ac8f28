"""The worked solution of a conjugate model, from its prior to its predictive."""
