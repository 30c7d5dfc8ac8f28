"""From nodes to the engine's factors, and from findings to its evidence."""
