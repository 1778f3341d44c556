import pytest

from hack.check_api import breakages

RELEASED = """
import msgspec
class View(msgspec.Struct):
    name: str
class Pod(View):
    size: int = 0
def scale(pod, size=1): ...
"""
EDITS = {
    "nothing": ("", "", None),
    "a new parameter with a default": ("size=1", "size=1, fast=False", None),
    "a renamed class that keeps its old name": (
        "class Pod(View):\n    size: int = 0",
        "class Box(View):\n    size: int = 0\nPod = Box",
        None,
    ),
    "a function is gone": ("def scale", "def resize", "app.pods.scale"),
    "a class is gone": ("class Pod", "class Box", "app.pods.Pod"),
    "a parameter is renamed": ("size=1", "count=1", "(size)"),
    "a default changes": ("size=1", "size=2", "(size)"),
    "a new required parameter": ("pod, size", "pod, why, size", "(why)"),
    "a struct's fields move": ("    size: int = 0", "    ready: bool = False\n    size: int = 0", "(size)"),
    "a base class gains a keyword-only field": (
        "class View(msgspec.Struct):",
        "class Base(msgspec.Struct, kw_only=True):\n    ready: bool = False\nclass View(Base):",
        None,
    ),
    "a field becomes keyword-only": ("class Pod(View)", "class Pod(View, kw_only=True)", "(size)"),
    "a renamed class loses a field": (
        "class Pod(View):\n    size: int = 0",
        "class Box(View): ...\nPod = Box",
        "size",
    ),
}


def tree(root, **modules):
    (root / "app").mkdir(parents=True)
    for name, text in {"__init__": "", **modules}.items():
        (root / "app" / f"{name}.py").write_text(text)
    return root


@pytest.mark.parametrize(("old", "new", "named"), EDITS.values(), ids=EDITS)
def test_what_breaks_a_released_program(tmp_path, old, new, named):
    edited = RELEASED.replace(old, new)
    found = breakages(tree(tmp_path / "old", pods=RELEASED), tree(tmp_path / "new", pods=edited), ("app",))
    assert any(named in line for line in found) if named else found == []


@pytest.mark.parametrize(("moved", "breaks"), [(RELEASED, False), (RELEASED.replace("size=1", ""), True)])
def test_a_moved_name_is_followed(tmp_path, moved, breaks):
    new = tree(tmp_path / "new", pods="from app.boxes import Pod, View, scale", boxes=moved)
    assert bool(breakages(tree(tmp_path / "old", pods=RELEASED), new, ("app",))) == breaks
