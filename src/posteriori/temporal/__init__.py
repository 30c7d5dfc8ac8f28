"""Networks that repeat from step to step: filtering, smoothing, forecasting and learning."""
