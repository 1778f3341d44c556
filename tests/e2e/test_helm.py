"""The real Helm on the example chart: its verdicts, and the placeholder image."""

import json
import shutil

import pytest

from tests.e2e.harness import eventually, image_of, pages, tools
from tests.e2e.harness.builders import policy, quota
from tests.e2e.harness.oc import rolled

ROOT = pages.DOCS.parent
CHART = ROOT / "examples" / "helm" / "web"


def release(ns, *options, chart=CHART, **values):
    sets = (f"--set={key}={value}" for key, value in values.items())
    return ns.helm("upgrade", "--install", "web", chart, *sets, *options, check=False)


def edited(directory, old, new):
    chart = shutil.copytree(CHART, directory / "web")
    template = chart / "templates" / "web.yaml"
    template.write_text(template.read_text().replace(old, new))
    return chart


def succeeded(result):
    assert result.returncode == 0, result.stderr
    return result


def failed(result, *words):
    assert result.returncode and all(word in result.stderr for word in words), result.stderr
    return result


def times_out_saying(ns, *words, **values):
    """Helm reports the last status that it saw: the wanted one, once the controller has had its turn."""

    def says_so():
        result = release(ns, "--wait", "--timeout=2s", **values)
        if not result.returncode:
            pytest.fail(f"Helm reported success: {result.stdout}")
        return failed(result, "InProgress", *words)

    eventually(says_so)


def history(ns):
    return [entry["status"] for entry in json.loads(ns.helm("history", "web", "-o", "json").stdout)]


def test_the_pages_commands_end_when_the_new_image_serves(ns):
    one, two = ns.push("app:1"), ns.push("app:2")
    (script,) = pages.blocks("helm", "Helm 4", "sh")
    ns.shell(script, cwd=ROOT, env={"IMAGE": one.tagged, "NEW_IMAGE": two.tagged})
    # No waiting here. Only the stream changed, and Helm must not have taken the old rollout for the new.
    assert (ns.phases(), ns.sizes()) == ({1: "Complete", 2: "Complete"}, {1: 0, 2: 2})
    assert image_of(ns.get("rc", "web-2")) == two.reference


def test_a_crashing_image_fails_the_upgrade_with_its_cause_and_is_rolled_back(ns):
    good, bad = ns.push("app:1"), ns.push("app:2", behavior="crash")
    succeeded(release(ns, "--wait", image=good.tagged))
    ns.create(policy(failFast=True))
    result = release(ns, "--rollback-on-failure", image=bad.tagged)
    failed(result, "CrashLoopBackOff", "has been rolled back")
    assert history(ns) == ["superseded", "failed", "deployed"]
    assert {image_of(pod) for pod in ns.pods() if not pod["metadata"].get("deletionTimestamp")} == {
        good.reference
    }


def test_a_missing_image_fails_the_upgrade_with_its_cause_and_is_rolled_back(ns):
    good = ns.push("app:1")
    succeeded(release(ns, "--wait", image=good.tagged))
    result = release(ns, "--rollback-on-failure", image=f"{good.tagged}typo")
    failed(result, "still has its earlier image", "1typo", "has been rolled back")
    assert image_of(rolled(ns, 1)) == good.reference


def test_a_missing_image_fails_a_chart_that_names_its_tag_after_the_version(ns, tmp_path):
    chart = edited(tmp_path, "latest", "{{ $.Values.tag }}")
    good = ns.push("app:1")
    succeeded(release(ns, "--wait", chart=chart, image=good.tagged, tag="v1"))
    failed(release(ns, "--wait", chart=chart, image=f"{good.tagged}typo", tag="v2"), "web:v2 has no image")
    succeeded(release(ns, "--wait", chart=chart, image=good.tagged, tag="v2"))


def test_a_first_image_and_an_approval_are_waited_for_and_named(ns):
    times_out_saying(ns, "waiting for an image at")
    ns.push("web:latest")
    ns.wait_complete("web", 1)
    ns.create(policy(steps=[{"percent": 50, "approval": True}], probationSeconds=0))
    helm = ns.helm("upgrade", "web", CHART, "--set=env.A=1", "--wait", background=True)
    ns.wait_condition("web", "Reconciling", status="True", reason="AwaitingApproval")
    assert helm.poll() is None
    ns.rollkeeper("promote", "web")
    assert helm.wait(timeout=120) == 0
    assert ns.phases()[2] == "Complete"


def test_helm_waits_for_a_controller_that_has_not_seen_the_release(bare_ns):
    image = bare_ns.push("app:1")
    times_out_saying(bare_ns, "DeploymentConfig", "ImageStream", image=image.tagged)


def test_a_stream_is_not_ready_before_its_follower_has_noticed_the_change(bare_ns):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    ns.start_controller("--probation-seconds=0", proxy=proxy)
    succeeded(release(ns, "--wait", "--server-side=false", image=ns.push("app:1").tagged))
    proxy.answer(500, path="deploymentconfigs/web/status", times=4)
    image, earlier = ns.push("app:2"), len(proxy.writes)
    tags = [{"name": "latest", "from": {"kind": "DockerImage", "name": image.tagged}}]
    ns.patch("is", "web", {"spec": {"tags": tags}})
    assert image_of(ns.wait_complete("web", 2)) == image.reference
    first = next(request for request in proxy.writes[earlier:] if request.status == 200)
    assert first.path.endswith("deploymentconfigs/web/status") and "ImportingImage" in json.dumps(
        first.json()
    )
    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"], equals=2)
    # A tool may hear of the stream first, so the write that moves the tag must not make the stream ready.
    writes = [r.body.decode() for r in proxy.writes[earlier:] if r.path.endswith("imagestreams/web/status")]
    assert image.digest in writes[0] and "observedGeneration" not in writes[0]


def test_helm_waits_for_the_pods_of_a_larger_size(ns):
    image = ns.push("app:1")
    ns.create(quota("web", pods="2"))
    eventually(lambda: ns.get("quota", "web")["status"]["hard"])
    succeeded(release(ns, "--wait", image=image.tagged))
    times_out_saying(ns, "2 of 3 pods are available", image=image.tagged, replicas=3)


@pytest.mark.parametrize("placeholder", ['" "', "web:latest"])
def test_a_placeholder_survives_upgrades_and_a_rollback_with_no_force(ns, tmp_path, placeholder):
    chart = edited(tmp_path, 'image: " "', f"image: {placeholder}")
    succeeded(release(ns, chart=chart))
    ns.push("web:latest")
    ns.wait_complete("web", 1)
    pushed = ns.push("web:latest")
    ns.wait_complete("web", 2)
    generation = ns.get("dc", "web")["metadata"]["generation"]
    succeeded(release(ns, chart=chart))
    assert ns.get("dc", "web")["metadata"]["generation"] == generation
    succeeded(release(ns, "--set=env.A=1", chart=chart))
    ns.wait_complete("web", 3)
    ns.helm("rollback", "web")
    assert image_of(rolled(ns, 4)) == pushed.reference


def test_without_the_gateway_the_pages_two_ways_work(bare_ns, tmp_path):
    ns, image = bare_ns, bare_ns.push("app:1")
    ns.start_controller("--probation-seconds=0")
    succeeded(release(ns, "--wait", image=image.tagged))
    failed(release(ns, image=image.tagged), "conflict")
    succeeded(release(ns, "--wait", "--server-side=false", "--set=env.A=1", image=image.tagged))
    assert image_of(rolled(ns, 2)) == image.reference

    chart = edited(tmp_path, 'image: " "', "")
    for value in ("1", "2"):
        ns.helm("upgrade", "--install", "lean", chart, f"--set=image={image.tagged},env.A={value}", "--wait")
    assert image_of(rolled(ns, 2, "lean")) == image.reference


def test_the_pages_way_to_leave_the_size_to_an_autoscaler(ns, tmp_path):
    (lines,) = pages.blocks("helm", "Fields that others change", "yaml")
    chart, image = edited(tmp_path, "  replicas: {{ .Values.replicas }}\n", lines), ns.push("app:1").tagged
    succeeded(release(ns, "--wait", chart=chart, image=image))
    assert ns.sizes() == {1: 2}
    for size in (2, 3):
        ns.scale("web", size)
        succeeded(release(ns, "--wait", chart=chart, image=image))
        assert ns.sizes() == {1: size}


def test_helm_3_upgrades_a_chart_with_a_placeholder(ns):
    image = ns.push("app:1")
    for version in (1, 2):
        sets = f"--set=image={image.tagged},env.A={version}"
        ns.run(tools.helm_3(), "upgrade", "--install", "web", CHART, sets)
        assert image_of(rolled(ns, version)) == image.reference
