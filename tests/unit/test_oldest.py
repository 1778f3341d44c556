"""The list of tests for the oldest Kubernetes, and what claims that version."""

import re
from pathlib import Path

import pytest

from rollkeeper.sandbox import programs

ROOT = Path(__file__).parents[2]
LISTED = re.findall(r"^[^#\n].*", (ROOT / "tests" / "oldest.txt").read_text(), re.MULTILINE)


@pytest.mark.parametrize("entry", LISTED)
def test_a_renamed_test_does_not_drop_out_unnoticed(entry):
    path, _, name = entry.partition("::")
    assert (ROOT / path).exists()
    assert not name or f"def {name.partition('[')[0]}(" in (ROOT / path).read_text()


def test_the_chart_and_the_makefile_name_the_sandboxs_oldest_version():
    oldest = next(iter(programs.KUBERNETES))
    assert f"E2E_KUBERNETES={oldest} " in (ROOT / "Makefile").read_text()
    assert f'kubeVersion: ">={oldest}.0-0"' in (ROOT / "deploy/helm/rollkeeper/Chart.yaml").read_text()
