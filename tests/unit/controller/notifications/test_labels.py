import asyncio
from types import SimpleNamespace

import pytest

from apis.notices import Notice, NoticeImage
from controller.images.errors import RegistryError
from controller.kube.store import Store
from controller.notifications import labels
from controller.summary.versions import ImageVersion


def notice(namespace, digit):
    image = NoticeImage("app", f"registry.invalid/shop/web@sha256:{digit * 64}", stream="shop/web")
    return Notice(namespace=namespace, images=(image, NoticeImage("proxy", "registry.invalid/proxy:1")))


@pytest.mark.parametrize(("fault", "expected"), [("hangs", ["a", "b"]), ("refuses", ["a", "a", "b"])])
async def test_a_message_goes_without_labels_and_a_hanging_registry_is_left_alone(
    monkeypatch, fault, expected
):
    monkeypatch.setattr(labels, "PATIENCE_SECONDS", 0.01)
    asked = []

    async def call(namespace, *_, **__):
        asked.append(namespace)
        if fault == "hangs":
            await asyncio.Future()
        raise RegistryError("Unreachable", "it is down")

    reader = labels.VersionReader(SimpleNamespace(registry=None, call=call), Store())
    for each in (notice("a", "1"), notice("a", "2"), notice("b", "1")):
        assert await reader.of(each) == {"app": ImageVersion()}
    assert asked == expected
