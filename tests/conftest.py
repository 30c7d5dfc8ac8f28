from pathlib import Path

import pytest

from posteriori.engine import jit, jit_policy

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public networks, data and answers that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared, with public networks and data, is absent")
    return SHARED


@pytest.fixture(autouse=True)
def _same_jit_state(monkeypatch):
    """Every test starts with compiled kernels, which is quickest, unless it turns them off."""
    monkeypatch.setattr(jit, "active", True)
    monkeypatch.setattr(jit, "eager", True)
    monkeypatch.setattr(jit_policy, "_plain_seconds", 0.0)
