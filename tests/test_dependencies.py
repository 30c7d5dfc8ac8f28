import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement


@pytest.mark.parametrize(
    ("platform", "machine", "is_capped"),
    [("darwin", "x86_64", True), ("darwin", "arm64", False), ("linux", "x86_64", False)],
)
def test_only_an_intel_mac_stays_at_its_last_numba_with_wheels(platform, machine, is_capped):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    where = {"sys_platform": platform, "platform_machine": machine}
    rules = [
        need.specifier
        for need in map(Requirement, project["project"]["dependencies"])
        if need.name == "numba" and (need.marker is None or need.marker.evaluate(where))
    ]
    assert all("0.62.1" in rule for rule in rules)
    assert any("0.63" not in rule for rule in rules) == is_capped
