"""What to do: solves influence diagrams, and answers questions about the strategy."""
