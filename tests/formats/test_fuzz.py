import itertools

import pytest

from tests.formats.fuzz import trials
from tests.formats.samples import DEMOS


@pytest.mark.parametrize("ending", [*DEMOS, ".json", ".pgmpy.json"])
def test_damaged_files_open_or_give_a_model_error(tmp_path, ending):
    outcomes = list(itertools.islice(trials(ending, tmp_path, seed=1), 700))
    assert 10 < sum(outcomes) < 690  # the damage is neither always fatal nor always harmless
