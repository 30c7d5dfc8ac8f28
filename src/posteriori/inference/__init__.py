"""Evidence, marginals, joint tables, expected statistics and draws, by name.

Every question is built from these. `case.py` gives them for one set of findings, `batch.py` for
the rows of a table, and `mixture.py` for draws of the uncertain parameters. `numbers.py` turns a
case's linear nodes into likelihoods, and `expansion.py` does so for rows.
"""
