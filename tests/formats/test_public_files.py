"""Files saved by other programs, against the results recorded for them."""

import json

import numpy as np
import pytest

import posteriori as po
from tests.conftest import SHARED

ANSWERS = SHARED / "answers" / "files.json"
ENTRIES = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
READ = {"decision node", "utility node", "continuous node"}
GAUSSIAN_EQUATIONS = "xdsl/genie40_sachs_gaussian.xdsl"
REFUSED = {
    "xmlbif/unbbayes_asia.xml",
    "xmlbif/unbbayes_wetgrass_v6.xml",
}


@pytest.mark.filterwarnings("ignore::posteriori.FormatWarning")
@pytest.mark.parametrize("name", [name for name in ENTRIES if not name.startswith("uai/")])
def test_public_file(shared, name):
    entry, path = ENTRIES[name], shared / "networks" / name
    if entry["result"] == "opens" and name not in REFUSED:
        net = po.read(path)
        assert len(net.variables) == entry["variables"]
        beliefs = net.given()
        for variable, prior in entry["priors"].items():
            found = list(beliefs[variable].values())
            np.testing.assert_allclose(found, prior, rtol=0, atol=entry["tolerance"])
        return
    if "temporal arc" in entry.get("features", []):
        assert any(isinstance(parent, po.Previous) for parent, _ in po.read(path).arcs)
        return
    if name == GAUSSIAN_EQUATIONS or READ.issuperset(entry.get("features", ["none"])):
        assert not all(po.read(path).variables.values())
        return
    assert entry["result"] != "opens" or entry["may_refuse"]
    with pytest.raises(po.ModelError, match=rf"{path.name}, line \d+: ") as caught:
        po.read(path)
    for feature in set(entry.get("features", [])) - READ:
        assert feature in str(caught.value)
