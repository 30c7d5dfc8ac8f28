import pytest

from posteriori.engine import enumeration
from tests.engine.ways import SETTINGS, WAYS, WITNESSES, watch


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    """Forces questions down each way in turn, and fails unless all of its paths really ran."""
    paths = request.param.split()
    monkeypatch.setattr(enumeration, "MOST_JOINT_STATES", 0)
    for path in paths:
        for setting in SETTINGS[path]:
            monkeypatch.setattr(*setting)
    calls = {path: watch(monkeypatch, *WITNESSES[path]) for path in paths}
    yield request.param
    assert [path for path in paths if not calls[path]] == [], "these paths never ran"


@pytest.fixture
def given(way):
    """`given(net, findings)`, forced down each way in turn."""
    return lambda net, findings: (net.prepare() if way == "circuit" else net).given(findings)
