"""Models that learn the parameters of a distribution, and predict the next observations."""
