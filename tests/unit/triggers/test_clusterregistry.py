import pytest

from apis import imageref
from triggers.clusterregistry import ClusterRegistry, tidy
from triggers.hosts import Hosts

HOSTS = Hosts.from_aliases(["old.test:5000=reg.test/acme/apps", "fips.test=reg.test"])
NOBODY = ("", "")


@pytest.mark.parametrize(
    ("typed", "host", "prefix"),
    [
        ("", "", ""),
        ("reg.test", "reg.test", ""),
        ("localhost", "localhost", ""),
        ("[::1]:5000/acme", "[::1]:5000", "acme"),
        (" reg.test:5000/acme/apps// ", "reg.test:5000", "acme/apps"),
        ("HTTPS://ghcr.io/Acme", "ghcr.io", "acme"),
        ("https://reg.test/v2/", "reg.test", ""),
        ("https://reg.test/v2/acme", "reg.test", "acme"),
        ("https://reg.test/v2x", "reg.test", "v2x"),
        ("reg.test/v2", "reg.test", "v2"),
        ("https://index.docker.io/v1/", "index.docker.io", ""),
    ],
)
def test_what_people_type_is_forgiven(typed, host, prefix):
    assert ClusterRegistry.parse(tidy(typed)) == ClusterRegistry(host, prefix)


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        ("acme/apps", "a host that has a dot or a port"),
        ("/", "a host that has a dot or a port"),
        ("https://", "a host that has a dot or a port"),
        ("oci://reg.test/acme", "a host that has a dot or a port"),
        ("reg.test:70000", "a host that has a dot or a port"),
        ("reg.test/acme:v1", "with no tag"),
        ("reg.test/acme/../x", "the prefix must be"),
        ("reg.test/acme//x", "the prefix must be"),
        ("reg.test/a%2fb", "the prefix must be"),
        ("reg.test/acme?token=hunter2", "the prefix must be"),
        ("https://robot:hunter2@reg.test", "no credential"),
        ("reg.test/" + "a" * 245, "shorter prefix"),
        ("docker.io/acme", "Docker Hub has no room"),
    ],
)
def test_a_mistake_is_explained_but_not_quoted(typed, fix):
    with pytest.raises(ValueError, match=fix) as caught:
        ClusterRegistry.parse(tidy(typed))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("registry", "image", "owner"),
    [
        pytest.param("reg.test", "reg.test/shop/web:v1", ("shop", "web"), id="no prefix"),
        pytest.param("reg.test/acme/apps", "reg.test/acme/apps/shop/web", ("shop", "web"), id="two parts"),
        pytest.param(
            "reg.test/acme", "REG.test.:443/acme/shop/web", ("shop", "web"), id="the host's spelling"
        ),
        pytest.param("reg.test/acme", "reg.test/acme/shop/a/b", ("shop", "a/b"), id="nested further"),
        pytest.param("reg.test/acme", "reg.test/acme/acme/web", ("acme", "web"), id="named like the prefix"),
        pytest.param("reg.test/acme", "reg.test/acme/web", NOBODY, id="no stream"),
        pytest.param("reg.test/acme", "reg.test/shop/web", NOBODY, id="without the prefix"),
        pytest.param("reg.test/acme", "reg.test/acme2/shop/web", NOBODY, id="a longer prefix"),
        pytest.param("reg.test/acme", "reg.test/acmeshop/web", NOBODY, id="glued to the prefix"),
        pytest.param("reg.test/acme/apps", "reg.test/acme/shop/web", NOBODY, id="half of the prefix"),
        pytest.param("reg.test/acme", "reg.test/x/acme/shop/web", NOBODY, id="the prefix further in"),
        pytest.param("reg.test/acme", "reg.test:5000/acme/shop/web", NOBODY, id="another port"),
        pytest.param("reg.test/acme", "reg.test.other.test/acme/shop/web", NOBODY, id="another host"),
        pytest.param("reg.test/acme", "fips.test/acme/shop/web", ("shop", "web"), id="an alias"),
        pytest.param(
            "fips.test/acme", "reg.test/acme/shop/web", ("shop", "web"), id="an alias as the registry"
        ),
        pytest.param(
            "reg.test/acme/apps", "old.test:5000/shop/web", ("shop", "web"), id="an alias with a prefix"
        ),
        pytest.param(
            "old.test:5000", "reg.test/acme/apps/shop/web", ("shop", "web"), id="that, as the registry"
        ),
        pytest.param("old.test:5000", "reg.test/shop/web", NOBODY, id="outside such an alias"),
        pytest.param("docker.io", "shop/web", ("shop", "web"), id="Docker Hub unnamed"),
        pytest.param("index.docker.io", "shop", ("library", "shop"), id="Docker Hub's library"),
        pytest.param(
            "docker.io", "docker.io/library/shop/web", ("library", "shop/web"), id="below the library"
        ),
        pytest.param("", "shop/web", NOBODY, id="no cluster registry"),
    ],
)
def test_whose_repository_it_is(registry, image, owner):
    cluster, reference = ClusterRegistry.parse(registry), imageref.parse(image)
    assert cluster.owner(HOSTS, reference) == owner
    assert cluster.stream(HOSTS, reference) == (owner if owner[1] and "/" not in owner[1] else None)


def test_an_alias_is_asked_under_the_registrys_own_name():
    cluster = ClusterRegistry.parse("reg.test/acme/apps")
    assert str(cluster.direct(HOSTS, imageref.parse("old.test:5000/a/b:v1"))) == "reg.test/acme/apps/a/b:v1"
    assert cluster.direct(HOSTS, imageref.parse("other.test/acme/apps/a/b")) is None
