"""The API server's judgement of pod templates, relayed at write time."""

import json
import re

import pytest

from apis import names
from tests.e2e.harness import ApiError, container, dc, eventually, stream
from tests.e2e.harness.builders import quota
from tests.e2e.harness.oc import Shell, rolled

GET = {"httpGet": {"port": 80}}
SECRET = {"secretKeyRef": {"name": "s", "key": "k"}}
VOLUME = {"volumes": [{"name": "v", "emptyDir": {}}]}
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}


def app(**fields):
    return {"containers": [container(**fields) if "env" not in fields else container() | fields]}


def volume(**source):
    return {"volumes": [{"name": "v", **source}]}


INVALID = {
    "probe with no handler": app(livenessProbe={"timeoutSeconds": 1}),
    "probe with two handlers": app(readinessProbe={**GET, "tcpSocket": {"port": 80}}),
    "probe port 0": app(readinessProbe={"httpGet": {"port": 0}}),
    "probe port as a quoted number": app(readinessProbe={"tcpSocket": {"port": "8080"}}),
    "probe scheme": app(readinessProbe={"httpGet": {"port": 80, "scheme": "http"}}),
    "probe with a negative delay": app(startupProbe={**GET, "initialDelaySeconds": -1}),
    "liveness that needs two successes": app(livenessProbe={**GET, "successThreshold": 2}),
    "probe with no command": app(livenessProbe={"exec": {}}),
    "preStop with no handler": app(lifecycle={"preStop": {}}),
    "port name too long": app(ports=[{"name": "a-very-long-port-name", "containerPort": 80}]),
    "port name twice": app(ports=[{"name": "a", "containerPort": port} for port in (80, 81)]),
    "port out of range": app(ports=[{"containerPort": 70000}]),
    "host port twice": app(ports=[{"containerPort": port, "hostPort": 80} for port in (80, 81)]),
    "variable name with =": app(env=[{"name": "A=B", "value": "1"}]),
    "variable with two values": app(env=[{"name": "A", "value": "1", "valueFrom": SECRET}]),
    "variable from nothing": app(env=[{"name": "A", "valueFrom": {}}]),
    "secret key missing": app(env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s"}}}]),
    "field path unknown": app(env=[{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "spec.x"}}}]),
    "envFrom nothing": app(envFrom=[{"prefix": "A"}]),
    "request above limit": app(resources={"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}),
    "resource name": app(resources={"limits": {"memroy": "1Gi"}}),
    "fraction of a device": app(resources={"limits": {"example.com/gpu": "0.5"}}),
    "pull policy": app(imagePullPolicy="Sometimes"),
    "termination message policy": app(terminationMessagePolicy="Logs"),
    "negative user": app(securityContext={"runAsUser": -1}),
    "privileged without escalation": app(
        securityContext={"privileged": True, "allowPrivilegeEscalation": False}
    ),
    "mount of no volume": app(volumeMounts=[{"name": "v", "mountPath": "/a"}]),
    "mount with no path": VOLUME | app(volumeMounts=[{"name": "v"}]),
    "mount path twice": VOLUME | app(volumeMounts=[{"name": "v", "mountPath": "/a"}] * 2),
    "absolute subPath": VOLUME | app(volumeMounts=[{"name": "v", "mountPath": "/a", "subPath": "/b"}]),
    "secret volume with no name": volume(secret={}),
    "configMap volume with no name": volume(configMap={}),
    "claim with no name": volume(persistentVolumeClaim={}),
    "volume with two sources": volume(emptyDir={}, secret={"secretName": "s"}),
    "file mode in decimal": volume(secret={"secretName": "s", "defaultMode": 644}),
    "host path that climbs": volume(hostPath={"path": "/a/../b"}),
    "restart policy": {"restartPolicy": "Never"},
    "DNS policy": {"dnsPolicy": "Cluster"},
    "no DNS config": {"dnsPolicy": "None"},
    "account name": {"serviceAccountName": "My_Account"},
    "host name": {"hostname": "web.example"},
    "host alias": {"hostAliases": [{"ip": "nowhere", "hostnames": ["a"]}]},
    "toleration operator": {"tolerations": [{"key": "a", "operator": "In"}]},
    "affinity with no terms": {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {}}}
    },
    "spread with no skew": {"topologySpreadConstraints": [SPREAD | {"maxSkew": 0}]},
    "seccomp type": {"securityContext": {"seccompProfile": {"type": "Default"}}},
    "init container with a probe": {"initContainers": [container("init", readinessProbe=GET)]},
    "ephemeral container": {"ephemeralContainers": [container("debug")]},
}


def with_pod(pod_spec, name="web", **options):
    return dc(name, **options, pod_spec=pod_spec)


def as_deployment(config):
    spec = {"selector": {"matchLabels": config["spec"]["selector"]}, "template": config["spec"]["template"]}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": config["metadata"], "spec": spec}


def refusal(call, *args, **options):
    with pytest.raises(ApiError) as caught:
        call(*args, **options)
    return json.loads(caught.value.text)


def causes(status):
    found = status["details"]["causes"]
    return status["code"], {(c["field"], re.sub(r"\(0x\w+\)", "(set)", c["message"])) for c in found}


def rule(*verbs):
    return {"apiGroups": [names.APPS_GROUP], "resources": ["deploymentconfigs"], "verbs": list(verbs)}


def test_each_template_that_a_deployment_may_not_have_is_refused_in_the_same_words(ns):
    ns.v1.create(dc("old", paused=True))
    for case, pod_spec in INVALID.items():
        config = with_pod(pod_spec)
        theirs = causes(refusal(ns.create, as_deployment(config)))
        change = {"spec": {"template": {"spec": pod_spec}}}
        for ours in (refusal(ns.v1.create, config), refusal(ns.v1.patch, "dc", "old", change)):
            assert causes(ours) == theirs, case
        assert causes(refusal(ns.v1.apply, config)) == theirs, case
    assert [(found["metadata"]["name"], found["metadata"]["generation"]) for found in ns.list("dc")] == [
        ("old", 1)
    ]
    assert ns.list("rc") == []


def test_oc_set_probe_with_no_handler_is_refused(ns):
    ns.v1.create(dc())
    errors = Shell(ns)("set probe dc/web --liveness --timeout-seconds=5", fails=True)
    assert "spec.template.spec.containers[0].livenessProbe" in errors and "must specify a handler" in errors
    rolled(ns, 1)


def test_a_fault_from_direct_ends_every_wait_and_blocks_no_other_edit(ns):
    ns.create(with_pod(INVALID["probe with no handler"]))
    ns.create(dc("sideways", tag="web:latest", strategy="Sideways"))
    for name, cause in (("web", "must specify a handler"), ("sideways", "spec.strategy.type")):
        assert cause in ns.wait_condition(name, "Stalled", status="True")["message"]
        assert cause in Shell(ns)(f"rollout status dc/{name}", fails=True)
        assert ns.rollkeeper("status", name, "--wait", check=False).returncode == 3
    reason = 'jsonpath={.status.conditions[?(@.type=="Progressing")].reason}'
    assert Shell(ns)("get dc/sideways -o", reason).strip() == "InvalidConfig"
    # By name, `oc` drops its watch's first event, and with it an edit made before the watch opened.
    selector = "--field-selector=metadata.name=sideways"
    (listed,) = Shell(ns).json(f"get dc {selector}")["items"]
    assert len(listed["spec"]["triggers"]) == 2
    watch = ns.oc("get", "dc", selector, "--watch", "-o", reason + '{"\\n"}', background=True)
    assert watch.stdout.readline() == "InvalidConfig\n"
    ns.annotate("dc", "sideways", {"a": "b"})
    assert watch.stdout.readline() == "InvalidConfig\n"
    Shell(ns)("set env dc/web A=1")
    Shell(ns)("set probe dc/web --liveness --remove")
    assert "successfully rolled out" in Shell(ns)("rollout status dc/web")


def test_a_placeholder_a_full_quota_and_no_rights_on_rcs_are_no_error_and_give_no_right(ns):
    ns.create(quota("none", replicationcontrollers="0"))
    eventually(lambda: ns.get("quota", "none")["status"]["hard"])
    writer = ns.as_account("writer", rules=[rule("create", "get")])
    result = writer.kubectl("create", "-f", "-", input=dc(tag="web:latest"))
    assert result.stderr == ""
    assert refusal(writer.v1.create, with_pod(INVALID["probe port 0"], "other"))["code"] == 422

    # Nobody hears the server's judgement who may not make the write.
    patcher = ns.as_account("patcher", rules=[rule("patch")])
    for call in (patcher.v1.create, patcher.v1.apply):
        assert refusal(call, with_pod(INVALID["probe port 0"], "other"))["code"] == 403
    assert writer.kubectl("auth", "can-i", "create", "rc", check=False).returncode == 1
    ns.delete("quota", "none")
    writer.v1.create(dc("paused", paused=True), dryRun="All")
    assert ns.list("rc") == []


def test_the_servers_warnings_reach_whoever_changes_the_template(cluster):
    ns = cluster.namespace(labels={"pod-security.kubernetes.io/warn": "restricted"})
    result = ns.kubectl("create", "-f", "-", input=dc(paused=True))
    assert 'Warning: would violate PodSecurity "restricted' in result.stderr
    assert ns.kubectl("label", "dc/web", "a=b").stderr == ""


def test_an_admission_policy_on_rcs_is_a_warning(ns):
    group = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    match = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["replicationcontrollers"],
    }
    here = {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}
    check = {
        "expression": "has(object.spec.template.spec.priorityClassName)",
        "message": "name a priority class",
    }
    specs = {
        "ies": {
            "matchConstraints": {"resourceRules": [match], "namespaceSelector": here},
            "validations": [check],
        },
        "ybindings": {"policyName": ns.name, "validationActions": ["Deny"]},
    }
    for suffix, spec in specs.items():
        ns.client.request("POST", group + suffix, {"metadata": {"name": ns.name}, "spec": spec})

    def warnings(config):
        return ns.kubectl("create", "--dry-run=server", "-f", "-", input=config).stderr

    assert "name a priority class" in eventually(lambda: warnings(dc()))
    # The policy would be judging our stand-in for the image.
    assert warnings(dc(tag="web:latest")) == ""


@pytest.mark.parametrize("how", [["create"], ["apply"], ["apply", "--server-side"]], ids=" ".join)
def test_a_misspelt_field_is_refused_or_warned_of_as_validation_says(ns, how):
    hook = {
        "failurePolicy": "Abort",
        "execNewPod": {"command": ["true"], "env": [{"name": "A", "vaule": "1"}]},
    }
    config = with_pod(app(readinesProbe=GET), paused=True, params={"pre": hook})
    complaints = [
        'unknown field "spec.template.spec.containers[0].readinesProbe"',
        'unknown field "spec.strategy.rollingParams.pre.execNewPod.env[0].vaule"',
    ]
    strict = ns.kubectl(*how, "-f", "-", input=config, check=False)
    assert strict.returncode and all(complaint in strict.stderr for complaint in complaints)
    assert ns.list("dc") == []
    assert ns.kubectl(*how, "--validate=ignore", "--dry-run=server", "-f", "-", input=config).stderr == ""
    warned = ns.kubectl(*how, "--validate=warn", "-f", "-", input=config)
    assert warned.stderr.splitlines() == [f"Warning: {complaint}" for complaint in complaints]
    change = {"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}
    assert ns.kubectl("patch", "dc/web", "-p", json.dumps(change)).stderr == ""


def test_without_the_gateway_a_misspelt_field_is_an_event(bare_ns):
    bare_ns.start_controller()
    bare_ns.kubectl("apply", "-f", "-", input=with_pod(app(readinesProbe=GET)))
    (event,) = eventually(lambda: bare_ns.events("web", reason="UnknownField"))
    assert event["type"] == "Warning" and "spec.template.spec.containers[0].readinesProbe" in event["message"]


def test_a_misspelt_field_of_a_tag_is_refused(ns):
    ns.create(stream())
    source = {"kind": "DockerImage", "name": ns.push("vendor:1").tagged}
    tag = {"apiVersion": "image.openshift.io/v1", "kind": "ImageStreamTag", "metadata": {"name": "web:a"}}
    result = ns.kubectl(
        "create", "-f", "-", input=tag | {"tag": {"from": source, "refrence": True}}, check=False
    )
    assert result.returncode and 'unknown field "tag.refrence"' in result.stderr
    ns.kubectl("create", "-f", "-", input=tag | {"tag": {"from": source}})
