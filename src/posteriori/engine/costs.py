"""The cost model: seconds on one core of the reference machine, with kernels compiled.

Planning and refusals count in these and never by the clock, so they are the same on every run.
"""

# A tree, forward and back.
STEP_SECONDS = 250e-9
PRODUCT_SECONDS = 0.3e-9
MATRIX_PRODUCT_SECONDS = 0.09e-9  # in a step that uses each entry many times
ENTRY_SECONDS = 2.2e-9
STAGES_SLOWDOWN = 4 / 3

# Planning.
PLAN_SECONDS = 100e-6  # the least that planning and running a question takes
GREEDY_SECONDS = 1.0e-6  # to find an elimination order, for each input
SCAN_SECONDS = 1e-9  # to look for zeros, for each table entry
ANNEAL_STEP_SECONDS, ANNEAL_AXIS_SECONDS = 50e-9, 6e-9  # in one sweep
PLAIN_SLOWDOWN = 15  # of planning in plain Python

# Circuits.
UNROLL_SECONDS = 8e-9  # for each product, zeros included
CIRCUIT_PRODUCT_SECONDS = 1.4e-9
BATCH_PRODUCT_SECONDS = 0.2e-9  # for each row

# Without the compiler. These decide when to compile, and no plan.
PLAIN_SEARCH_SLOWDOWN, PLAIN_UNROLL_SLOWDOWN = 40, 200
ARRAY_SLOWDOWN = 3  # what NumPy adds to large steps, as a multiple of their time
PLAIN_ENTRY_SECONDS = 0.3e-6  # to look for zeros
PLAIN_DRAW_SECONDS = 2e-6  # for each state that is drawn
PLAIN_CLUSTER_CELL_SECONDS = 1.5e-6  # to pass messages on a join graph once
ARRAY_STEP_SECONDS, ARRAY_LOG_SECONDS = 40e-6, 5e-9  # forward and back; for each product in logs
ARRAY_ROW_SECONDS = 3e-9  # for each product of a circuit and each row

# The search for the best states.
CELL_SECONDS = 30e-9  # for each entry of a cluster and each restriction, in one sweep
REGION_SECONDS = 100e-6  # to examine a region, arithmetic aside

# Linear equations.
ROTATION_SECONDS, PLAIN_ROTATION_SECONDS = 3e-9, 300e-9  # for each entry of the factor that is met


def overhead(tables: int) -> float:
    """The seconds that a planned question about so many tables takes, arithmetic aside."""
    return PLAN_SECONDS + tables * GREEDY_SECONDS
