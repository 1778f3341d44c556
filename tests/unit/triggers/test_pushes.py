"""Each sender's payload, cut down to the fields that its documentation gives."""

import base64
import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import imageref
from triggers import pushes

DIGEST = "sha256:" + "c" * 64


def event(action="push", host="reg.test:5000", **target):
    return {"action": action, "request": {"host": host}, "target": {"repository": "team/api", **target}}


def harbor(kind, key, tag):
    url = f"harbor.test/team/api{'@' if ':' in tag else ':'}{tag}"
    return {"type": kind, key: {"resources": [{"tag": tag, "resource_url": url}]}}


def github(key, kind="CONTAINER"):
    version = {"container_metadata": {"tag": {"name": "v2"}}}
    package = {"name": "Api", "package_type": kind, "owner": {"login": "Team"}, "package_version": version}
    return {"action": "published", key: package}


def pubsub(**message):
    return {"message": {"data": base64.b64encode(json.dumps(message).encode()).decode()}}


def jfrog(kind="pushed"):
    data = {"repo_key": "local", "image_name": "team/api", "tag": "v2", "sha256": DIGEST[7:]}
    return {"domain": "docker", "event_type": kind, "data": data, "jpd_origin": "https://x.jfrog.io/"}


def ecr(region="us-east-2", result="SUCCESS", action="PUSH"):
    detail = {"action-type": action, "result": result, "repository-name": "api", "image-tag": "v2"}
    return {"account": "42", "region": region, "detail": detail}


CASES = {
    "distribution": (
        "distribution",
        {"events": [event(tag="a"), event(tag="b"), event(tag="a")]},
        ["reg.test:5000/team/api:a", "reg.test:5000/team/api:b"],
    ),
    "a pull, a layer and a delete": (
        "distribution",
        {"events": [event("pull", tag="a"), event(), event("delete", tag="a")]},
        [],
    ),
    "gitlab": ("gitlab", {"events": [event(tag="a", repository="g/p/api")]}, ["reg.test:5000/g/p/api:a"]),
    "acr": ("acr", event(host="x.azurecr.io", tag="v2"), ["x.azurecr.io/team/api:v2"]),
    "acr ping": ("acr", {"action": "ping"}, []),
    "harbor": ("harbor", harbor("PUSH_ARTIFACT", "event_data", "v2"), ["harbor.test/team/api:v2"]),
    "harbor cloudevents by digest": (
        "harbor",
        harbor("harbor.artifact.pushed", "data", DIGEST),
        ["harbor.test/team/api"],
    ),
    "harbor delete": ("harbor", harbor("DELETE_ARTIFACT", "event_data", "v2"), []),
    "docker hub": (
        "dockerhub",
        {"push_data": {"tag": "v2"}, "repository": {"repo_name": "team/api"}},
        ["docker.io/team/api:v2"],
    ),
    "quay": (
        "quay",
        {"docker_url": "quay.io/team/api", "updated_tags": ["a", "b"]},
        ["quay.io/team/api:a", "quay.io/team/api:b"],
    ),
    "ghcr": ("ghcr", github("package"), ["ghcr.io/team/api:v2", "ghcr.io/team/api"]),
    "ghcr registry_package": (
        "ghcr",
        github("registry_package", "container"),
        ["ghcr.io/team/api:v2", "ghcr.io/team/api"],
    ),
    "ghcr npm": ("ghcr", github("package", "npm"), []),
    "artifact registry": (
        "artifact-registry",
        pubsub(action="INSERT", tag="x.pkg.dev/p/r/api:v2"),
        ["x.pkg.dev/p/r/api:v2"],
    ),
    "artifact registry by digest": (
        "artifact-registry",
        pubsub(action="INSERT", digest=f"x.pkg.dev/p/api@{DIGEST}"),
        ["x.pkg.dev/p/api"],
    ),
    "artifact registry with tag and digest": (
        "artifact-registry",
        pubsub(action="INSERT", tag="x.pkg.dev/p/r/api:v2", digest=f"x.pkg.dev/p/r/api@{DIGEST}"),
        [f"x.pkg.dev/p/r/api:v2@{DIGEST}"],
    ),
    "artifactory": ("artifactory", jfrog(), [f"x.jfrog.io/local/team/api:v2@{DIGEST}"]),
    "artifactory delete": ("artifactory", jfrog("deleted"), []),
    "ecr replication": ("ecr", ecr(action="REPLICATE"), ["42.dkr.ecr.us-east-2.amazonaws.com/api:v2"]),
    "ecr delete": ("ecr", ecr(action="DELETE"), []),
    "artifact registry delete": ("artifact-registry", pubsub(action="DELETE", tag="x.pkg.dev/p/api:v2"), []),
    "artifact registry garbled": ("artifact-registry", {"message": {"data": "é"}}, []),
    "ecr": ("ecr", ecr(), ["42.dkr.ecr.us-east-2.amazonaws.com/api:v2"]),
    "ecr in China": ("ecr", ecr("cn-north-1"), ["42.dkr.ecr.cn-north-1.amazonaws.com.cn/api:v2"]),
    "ecr failure": ("ecr", ecr(result="FAILURE"), []),
    "generic": ("generic", {"image": "reg.test/api:v2"}, ["reg.test/api:v2"]),
    "generic list": (
        "generic",
        {"images": ["reg.test/api", f"api:v2@{DIGEST}"]},
        ["reg.test/api", f"api:v2@{DIGEST}"],
    ),
}

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


def parse(sender, payload, cluster=""):
    return [str(push) for push in pushes.parse(sender, json.dumps(payload).encode(), cluster)]


@pytest.mark.parametrize(("sender", "payload", "expected"), CASES.values(), ids=CASES)
def test_payloads(sender, payload, expected):
    assert parse(sender, payload) == expected


@pytest.mark.parametrize(
    ("sender", "payload", "cluster", "expected"),
    [
        ("distribution", {"events": [event(tag="v2")]}, "cluster.test/team", "cluster.test/team/api"),
        ("artifactory", jfrog(), "cluster.test/virtual", "cluster.test/virtual/team/api"),
        ("artifactory", jfrog(), "cluster.test/virtual/team", "cluster.test/virtual/team/api"),
        ("artifactory", jfrog(), "virtual.cluster.test", "virtual.cluster.test/team/api"),
    ],
)
def test_a_push_is_also_tried_under_the_cluster_registrys_name(sender, payload, cluster, expected):
    assert expected in [name.partition(":")[0] for name in parse(sender, payload, cluster)]


@pytest.mark.parametrize("host", ["public.test", "cluster.test", "", "no host!"])
def test_distribution_may_be_the_cluster_registry_under_any_name(host):
    assert "cluster.test/team/api:a" in parse(
        "distribution", {"events": [event(host=host, tag="a")]}, "cluster.test"
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param(b"", "not a JSON object", id="empty"),
        pytest.param(b"[]", "not a JSON object", id="a list"),
        pytest.param(b'{"a": "\xff"}', "not a JSON object", id="not UTF-8"),
        pytest.param(b'{"a":' + b"[" * 32 + b"]" * 32 + b"}", "nested", id="33 levels"),
        pytest.param(b'{"a":' + b"[" * 500_000, "nested", id="half a million levels"),
        pytest.param(b'{"image": "Not An Image"}', "HOST/REPOSITORY:TAG", id="a bad name"),
        pytest.param(b'{"img": "api"}', "HOST/REPOSITORY:TAG", id="a wrong key"),
    ],
)
def test_refusals(body, cause):
    with pytest.raises(pushes.InvalidPayload, match=cause):
        pushes.parse("generic", body)


@given(st.sampled_from(list(CASES.values())), JSON, st.data())
def test_any_value_anywhere_gives_valid_references_or_a_refusal(case, value, data):
    node = payload = copy.deepcopy(case[1])
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not isinstance(node[key], dict | list) or not data.draw(st.integers(0, 3)):
            break
        node = node[key]
    node[key] = value
    try:
        found = parse(case[0], payload, "cluster.test")
    except pushes.InvalidPayload:
        assert case[0] == "generic"
    else:
        assert [str(imageref.parse(name)) for name in found] == found


def test_a_signature_on_ghcr_does_not_stand_for_its_whole_repository():
    body = json.dumps(github("package")).replace('"v2"', '"sha256-ab.sig"').encode()
    assert [push.tag for push in pushes.parse("ghcr", body)] == ["sha256-ab.sig"]
