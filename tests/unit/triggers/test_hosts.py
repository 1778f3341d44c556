import pytest

from triggers.hosts import Hosts

A, B = ("sha256:" + letter * 64 for letter in "ab")
HOSTS = Hosts.from_aliases(
    ["10.0.0.1:5000=Internal.ns.svc:5000", "internal.ns.svc.cluster.local:5000=reg.example"]
)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        pytest.param(f"a.example/x@{A}", f"b.example/y:1@{A}", True, id="one digest anywhere"),
        pytest.param(f"a.example/x@{A}", f"a.example/x@{B}", False, id="two digests"),
        pytest.param(f"a.example/x:1@{A}", "a.example/x:1", False, id="digest against tag"),
        pytest.param(
            "REG.example.:443/x", "reg.example/x:latest", True, id="case, dot, port and default tag"
        ),
        pytest.param("reg.example:5000/x", "reg.example/x", False, id="another port"),
        pytest.param("reg.example/x:V1", "reg.example/x:v1", False, id="case counts in a tag"),
        pytest.param("nginx", "index.docker.io/library/nginx:latest", True, id="Docker Hub"),
        pytest.param("reg.example/x", "reg.example/library/x", False, id="library only on Docker Hub"),
        pytest.param("r.ns.svc/x", "r.ns.svc.cluster.local/x", True, id="service names"),
        pytest.param("10.0.0.1:5000/x", "reg.example/x", True, id="chain of aliases"),
        pytest.param(f" x@{A}\n", f"x@{A}", True, id="padding"),
        pytest.param(" ", "", True, id="blanks"),
        pytest.param("Not An Image", "not an image", False, id="unparsable text"),
    ],
)
def test_images_compare_by_meaning(one, other, same):
    assert HOSTS.same_image(one, other) is same
    assert HOSTS.normalise(HOSTS.normalise(one)) == HOSTS.normalise(one)


@pytest.mark.parametrize(
    ("aliases", "cause"),
    [
        (["a.example"], "FROM=TO"),
        (["https://a.example=b.example"], "no scheme"),
        (["a.example=b.example", "A.example=c.example"], "keep one"),
        (["a.example=b.example", "b.example=a.example"], "circle"),
    ],
)
def test_bad_aliases_are_refused_with_the_fix(aliases, cause):
    with pytest.raises(ValueError, match=cause):
        Hosts.from_aliases(aliases)


def test_hosts_can_key_a_cache():
    assert {Hosts(): 1}[Hosts.from_aliases(["a.example=A.example"])] == 1


def test_an_alias_may_add_a_prefix_and_prefixes_add_up():
    hosts = Hosts.from_aliases(["a.test=b.test/apps/", "b.test=c.test/acme"])
    assert hosts.normalise("a.test/shop/web") == "c.test/acme/apps/shop/web:latest"
    assert hosts.same_image("a.test/shop/web:v1", "c.test/acme/apps/shop/web:v1")
    assert hosts.normalise_host("a.test") == "c.test"


@pytest.mark.parametrize(
    "alias", ["a.test=a.test/acme", "a.test/acme=b.test", "a.test=b.test/../x", "a.test=u:hunter2@b.test"]
)
def test_a_bad_alias_with_a_prefix_is_refused(alias):
    with pytest.raises(ValueError, match="registry alias") as caught:
        Hosts.from_aliases([alias])
    assert "hunter2" not in str(caught.value)
