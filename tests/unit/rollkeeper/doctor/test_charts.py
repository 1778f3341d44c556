import base64
import gzip
import json

import pytest

from apis.meta import ObjectMeta
from hack.generate_manifest import CHART
from rollkeeper.doctor import charts

TEST = '{{- if .Capabilities.APIVersions.Has "apps.openshift.io/v1" }}'


@pytest.mark.parametrize(
    ("template", "found"),
    [
        (TEST, True),
        ('{{ $.Capabilities.APIVersions.Has "image.openshift.io/v1/ImageStream" }}', True),
        ('{{ if or .Values.openshift\n  (has "apps.openshift.io/v1" .Capabilities.APIVersions) }}', True),
        ('{{ include "lib.apiVersions.has" (dict "version" "apps.openshift.io/v1") }}', True),
        ('{{ if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}', False),
        ('{{ if .Capabilities.APIVersions.Has "policy/v1" }}\napiVersion: apps.openshift.io/v1', False),
        ("{{- /* APIVersions has apps.openshift.io/v1 on OpenShift */}}", False),
    ],
)
def test_only_a_test_for_our_groups_counts(template, found):
    assert charts.tests_for_us(template.encode()) == found


def test_the_route_group_counts_only_where_it_is_served():
    template = TEST.replace("apps.", "route.").encode()
    assert not charts.tests_for_us(template) and charts.tests_for_us(template, ["route.openshift.io"])


def test_our_own_chart_does_not_count():
    templates = [file.read_bytes() for file in (CHART / "templates").iterdir()]
    assert {charts.tests_for_us(template, ["route.openshift.io"]) for template in templates} == {False}


def secret(release):
    return charts.ReleaseSecret(ObjectMeta(namespace="shop"), {"release": release})


def packed(content):
    return base64.b64encode(gzip.compress(json.dumps(content).encode()))


RELEASE = {
    "name": "db",
    "config": {"password": "hunter2"},
    "chart": {
        "templates": [{"name": "templates/pod.yaml", "data": base64.b64encode(TEST.encode()).decode()}]
    },
}


def test_a_release_is_named_without_its_values():
    finding = charts.release(secret(packed(RELEASE)))
    assert "shop/db" in finding.message and "templates/pod.yaml" in finding.message
    assert "hunter2" not in repr(finding)


@pytest.mark.parametrize(
    "release",
    [
        b"",
        b"a",
        b"bm90IGd6aXA=",
        packed([]),
        packed(RELEASE)[:60],
        packed(RELEASE | {"manifest": " " * 2000}),
    ],
    ids=["empty", "no base64", "no gzip", "no release", "cut short", "too large"],
)
def test_a_secret_that_is_no_release_is_passed_over(release, monkeypatch):
    monkeypatch.setattr(charts, "MAX_RELEASE_BYTES", 1000)
    assert charts.release(secret(release)) is None
