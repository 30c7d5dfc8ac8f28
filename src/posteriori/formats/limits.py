"""How large a model file may be. The largest public networks use a fortieth of each limit."""

MOST_BYTES = 2**28
"""The size of a file, after unzipping."""

MOST_CELLS = 2**26
"""The entries of all tables together, which a short file can multiply with default rows."""

MOST_PARTS = 2**22
"""The blocks or XML elements in a file. Each takes far more memory than text."""

MOST_DEPTH = 100
"""How deep blocks, XML elements and the brackets of an equation may nest."""

MOST_WORK = 2**29
"""The numbers that one equation may compute, over all its terms and its parents' states."""
