import os

import pytest

from tests.e2e.images.hosted import Hosted
from tests.e2e.images.registries import Distribution, Scripted


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def scripted(request):
    """Makes scripted registries."""

    def start(**options):
        server = Scripted(**options)
        request.addfinalizer(server.stop)
        return server

    return start


@pytest.fixture
def hosted(request, tmp_path):
    """Makes stand-ins for hosted registries."""

    def start(name, **habits):
        server = Hosted(tmp_path, name, **habits)
        request.addfinalizer(server.stop)
        return server

    return start


@pytest.fixture
def distribution(request, tmp_path):
    """Makes real registries, for the test to start."""

    def make(**options):
        registry = Distribution(tmp_path, **options)
        request.addfinalizer(registry.stop)
        return registry

    return make
