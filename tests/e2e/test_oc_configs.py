"""`oc` and `kubectl` commands that read and edit a DeploymentConfig."""

import copy

from tests.e2e.harness import container, dc, eventually, image_of, stream
from tests.e2e.harness.oc import Shell, rolled


def app(obj):
    return obj["spec"]["template"]["spec"]["containers"][0]


def test_create_get_describe_expose_scale_and_delete(ns):
    oc = Shell(ns)
    oc("create -f -", input=dc(containers=[container(ports=[{"containerPort": 8080}])]))
    rolled(ns, 1)
    assert oc.table("get dc") == [
        ["NAME", "REVISION", "DESIRED", "CURRENT", "TRIGGERED", "BY"],
        ["web", "1", "1", "1", "config"],
    ]
    shown = oc.json("get dc/web")
    assert shown["apiVersion"] == "apps.openshift.io/v1"
    assert shown["spec"]["strategy"]["rollingParams"]["maxSurge"] == "25%"
    assert shown["status"]["unavailableReplicas"] == 0
    described = oc("describe dc/web")
    assert "Deployment #1 (latest)" in described and "Complete" in described

    oc("expose dc/web")
    service = ns.get(("v1", "Service"), "web")["spec"]
    assert (service["selector"], service["ports"][0]["port"]) == ({"app": "web"}, 8080)
    assert "deployment #1 deployed" in oc("status")
    assert "deploymentconfig.apps.openshift.io/web" in oc("get all -o name")

    oc("scale dc/web --replicas=3")
    eventually(ns.sizes, equals={1: 3})
    oc("scale dc/web --current-replicas=3 --replicas=2")
    eventually(ns.sizes, equals={1: 2})
    oc("autoscale dc/web --min=4 --max=5")
    eventually(ns.sizes, equals={1: 4})
    rolled(ns, 1)

    oc("delete dc/web")
    eventually(lambda: ns.revisions() + ns.pods(), equals=[])


def test_apply_replace_edit_and_patch(ns, monkeypatch):
    oc = Shell(ns)
    oc("apply -f -", input=dc(env={"A": "1", "B": "2"}))
    rolled(ns, 1)
    assert "unchanged" in oc("apply -f -", input=dc(env={"A": "1", "B": "2"}))
    oc("apply -f -", input=dc(env={"B": "3"}))
    assert app(rolled(ns, 2))["env"] == [{"name": "B", "value": "3"}]

    oc("replace -f -", input=dc(env={"B": "3"}, replicas=2))
    eventually(ns.sizes, equals={1: 0, 2: 2})
    rolled(ns, 2)
    monkeypatch.setenv("OC_EDITOR", "sed -i s/app:1$/app:2/")
    monkeypatch.setenv("KUBE_EDITOR", "sed -i s/app:1$/app:2/")
    oc("edit dc/web")
    assert image_of(rolled(ns, 3)) == "registry.invalid/app:2"

    oc("patch dc/web -p", {"spec": {"template": {"spec": {"containers": [{"name": "app", "args": ["-v"]}]}}}})
    assert (app(rolled(ns, 4))["args"], image_of(ns.get("dc", "web"))) == (["-v"], "registry.invalid/app:2")
    timeout = "/spec/strategy/rollingParams/timeoutSeconds"
    oc("patch dc/web --type=json -p", [{"op": "replace", "path": timeout, "value": 90}])
    assert ns.get("dc", "web")["spec"]["strategy"]["rollingParams"]["timeoutSeconds"] == 90
    oc("patch dc/web --type=merge -p", {"spec": {"strategy": {"type": "Recreate", "rollingParams": None}}})
    assert oc.json("get dc/web")["spec"]["strategy"]["recreateParams"] == {"timeoutSeconds": 600}
    assert "spec.strategy.type" in oc("patch dc/web -p", {"spec": {"strategy": {"type": "Up"}}}, fails=True)
    rolled(ns, 4)


def test_each_set_command_makes_one_revision_or_none(ns):
    oc = Shell(ns)
    ns.create(dc())
    rolled(ns, 1)
    oc("set env dc/web MODE=fast")
    assert app(rolled(ns, 2))["env"] == [{"name": "MODE", "value": "fast"}]
    oc("set env dc/web MODE=fast")
    oc("set image dc/web app=registry.invalid/app:2")
    assert image_of(rolled(ns, 3)) == "registry.invalid/app:2"
    oc("set resources dc/web --limits=cpu=0.5")
    assert app(rolled(ns, 4))["resources"] == {"limits": {"cpu": "500m"}}
    oc("set probe dc/web --readiness --get-url=http://:8080/ready")
    assert app(rolled(ns, 5))["readinessProbe"]["httpGet"]["path"] == "/ready"
    oc("set volume dc/web --add --name=tmp --type=emptyDir --mount-path=/tmp")
    assert app(rolled(ns, 6))["volumeMounts"] == [{"name": "tmp", "mountPath": "/tmp"}]

    oc("set deployment-hook dc/web --pre --failure-policy=abort --volumes=tmp -- migrate")
    hook = ns.get("dc", "web")["spec"]["strategy"]["rollingParams"]["pre"]
    assert (hook["failurePolicy"], hook["execNewPod"]["command"]) == ("Abort", ["migrate"])
    rolled(ns, 6)

    ns.create(stream())
    image = ns.push()
    oc("set triggers dc/web --from-image=web:latest -c app")
    assert image_of(rolled(ns, 7)) == image.reference
    assert ["deploymentconfigs/web", "image", "web:latest", "(app)", "true"] in oc.table(
        "set triggers dc/web"
    )
    oc("set triggers dc/web --remove-all")
    oc("set env dc/web MODE-")
    stored = ns.get("dc", "web")
    assert (stored["spec"]["triggers"], app(stored).get("env", [])) == ([], [])
    rolled(ns, 7)


def test_a_processed_template_can_be_applied_again(ns):
    oc = Shell(ns)
    template = {
        "apiVersion": "template.openshift.io/v1",
        "kind": "Template",
        "metadata": {"name": "shop"},
        "parameters": [{"name": "MODE", "required": True}],
        "objects": [stream(), dc(tag="web:latest", image="web:latest", env={"MODE": "${MODE}"})],
    }
    processed = oc("process --local -f - -p MODE=a", input=template)
    oc("apply -f -", input=processed)
    image = ns.push()
    assert app(rolled(ns, 1))["imagePullPolicy"] == "IfNotPresent"
    oc("apply -f -", input=processed)
    rolled(ns, 1)
    oc("apply -f -", input=oc("process --local -f - -p MODE=b", input=template))
    assert image_of(rolled(ns, 2)) == image.reference
    trigger = oc.json("get dc/web")["spec"]["triggers"][1]["imageChangeParams"]
    assert trigger["lastTriggeredImage"] == image.reference


def test_kubectl_apply_diff_explain_and_wait(ns):
    kubectl = Shell(ns, "kubectl")
    manifest = dc(tag="web:latest")
    kubectl("apply -f -", input={"apiVersion": "v1", "kind": "List", "items": [stream(), manifest]})
    ns.push()
    kubectl("wait dc/web --for=condition=Available --timeout=80s")
    rolled(ns, 1)
    assert kubectl("diff -f -", input=manifest) == ""
    changed = dc(tag="web:latest", env={"A": "1"})
    assert "+        - name: A" in kubectl("diff -f -", input=changed, fails=True)
    rolled(ns, 1)
    kubectl("apply -f -", input=changed)
    rolled(ns, 2)
    assert "Defaults to 25%" in kubectl("explain dc.spec.strategy.rollingParams.maxSurge")
    assert "generation" in kubectl("explain is.spec.tags")
    changed["spec"]["replica"] = 2
    assert 'unknown field "spec.replica"' in kubectl("apply -f -", input=changed, fails=True)


def test_server_side_apply_owns_only_what_it_says(ns):
    kubectl, oc = Shell(ns, "kubectl"), Shell(ns)
    ns.create(stream())
    manifest = dc(tag="web:latest")
    del app(manifest)["image"]
    kubectl("apply --server-side -f -", input=manifest)
    image = ns.push()
    rolled(ns, 1)
    oc("set env dc/web A=1")
    rolled(ns, 2)
    assert kubectl("diff --server-side -f -", input=manifest) == ""

    recreate = copy.deepcopy(manifest)
    recreate["spec"]["strategy"] = {"type": "Recreate"}
    app(recreate)["imagePullPolicy"] = "Always"
    applied = kubectl.json("apply --server-side -f -", input=recreate)
    assert "rollingParams" not in applied["spec"]["strategy"]
    assert image_of(rolled(ns, 3)) == image.reference

    app(recreate)["env"] = [{"name": "A", "value": "2"}]
    assert "conflict" in kubectl("apply --server-side -f -", input=recreate, fails=True)
    manifest["spec"]["minReadySeconds"] = 900
    assert "spec.minReadySeconds" in kubectl("apply --server-side -f -", input=manifest, fails=True)
    rolled(ns, 3)


def test_a_blanked_image_is_always_put_back(ns):
    ns.create(stream())
    ns.create(dc(tag="web:latest"))
    image = ns.push()
    rolled(ns, 1)
    blank = {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": ""}]}}}}
    for _ in range(50):
        assert image_of(ns.v1.patch("dc", "web", blank, type="strategic")) == image.reference
    assert image_of(rolled(ns, 1)) == image.reference


def test_an_orphaned_history_is_adopted_again(ns):
    oc = Shell(ns)
    ns.create(dc())
    rolled(ns, 1)
    assert oc.json("set env dc/web A=1")["status"]["latestVersion"] == 1
    rolled(ns, 2)
    exported = oc.json("get dc/web")
    oc("delete dc/web --cascade=orphan")
    assert ns.sizes() == {1: 0, 2: 1}
    assert oc.json("create -f -", input=exported)["status"]["latestVersion"] == 0
    oc("scale dc/web --replicas=3")
    eventually(ns.sizes, equals={1: 0, 2: 3})
    rolled(ns, 2)
    oc("set env dc/web A=2")
    rolled(ns, 3)


def test_idle_is_refused_since_nothing_would_wake_the_pods(ns):
    oc = Shell(ns)
    ns.create(dc())
    rolled(ns, 1)
    oc("expose dc/web --port=8080")
    eventually(lambda: ns.kubectl("get", "endpoints/web", "-o", "jsonpath={.subsets[0].addresses}").stdout)
    assert "no traffic would ever wake the pods" in oc("idle web", fails=True)
    assert ns.settle()["spec"]["replicas"] == 1
