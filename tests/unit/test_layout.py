"""The shape of the source and of these tests."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("apis", "controller", "rollkeeper", "strategies", "triggers")


def test_each_test_file_is_named_after_its_source():
    unit = ROOT / "tests" / "unit"
    tests = [file.relative_to(unit) for package in PACKAGES for file in (unit / package).rglob("test_*.py")]
    assert tests
    assert [t for t in tests if not (ROOT / t.with_name(t.name.removeprefix("test_"))).exists()] == []


def test_no_two_public_classes_share_a_name():
    trees = (ast.parse(file.read_text()) for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    classes = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in classes.items() if count > 1 and not name.startswith("_")] == []
