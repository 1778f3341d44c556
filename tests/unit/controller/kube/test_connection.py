import pytest
from kubernetes.client import Configuration

from controller.kube.connection import Connection

PROXY = "http://proxy.invalid:3128"


@pytest.mark.parametrize(
    ("no_proxy", "proxy"), [("", PROXY), ("api.invalid", None), ("other.invalid", PROXY)]
)
def test_every_pool_takes_the_same_way(no_proxy, proxy):
    connection = Connection(Configuration("https://api.invalid", proxy=PROXY, no_proxy=no_proxy), "default")
    blocking = connection.blocking_pool().proxy
    assert connection.proxy == (blocking and blocking.url) == proxy
