from apis import names
from strategies import rehearsalpod
from tests.unit.observations import rc

SECRET = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}}
ZONE = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": []}}
TEMPLATE = {
    "metadata": {"labels": {"app": "web"}, "annotations": {"inject": "true"}},
    "spec": {
        "serviceAccountName": "web",
        "imagePullSecrets": [{"name": "pull"}],
        "securityContext": {"runAsNonRoot": True},
        "priorityClassName": "preempts",
        "affinity": {"nodeAffinity": ZONE, "podAntiAffinity": {}},
        "initContainers": [{"name": "init", "image": "a", "restartPolicy": "Always", "args": ["migrate"]}],
        "containers": [
            {
                "name": "app",
                "image": "b ",
                "ports": [{"containerPort": 80, "hostPort": 80}],
                "readinessProbe": {"exec": {"command": ["true"]}},
                "lifecycle": {"postStart": {"exec": {"command": ["announce"]}}},
                "resources": {"limits": {"memory": "64Gi", "example.com/gpu": "1"}},
                "env": [{"name": "PLAIN", "value": "1"}, SECRET],
                "volumeMounts": [{"name": "data", "mountPath": "/d"}, {"name": "conf", "mountPath": "/c"}],
            }
        ],
        "volumes": [
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
            {"name": "conf", "configMap": {"name": "conf"}},
        ],
    },
}


def test_it_has_what_a_start_needs_and_nothing_that_runs_serves_or_is_exclusive():
    pod = rehearsalpod.manifest(rc(2), TEMPLATE, {"node-1"})
    spec, (init, app) = pod["spec"], pod["spec"]["containers"]
    assert (pod["metadata"]["name"], pod["metadata"]["labels"]) == (
        "web-2-rehearsal",
        {names.REHEARSAL_FOR: "web-2"},
    )
    assert spec.keys() - TEMPLATE["spec"].keys() == {"restartPolicy", "terminationGracePeriodSeconds"}
    assert TEMPLATE["spec"].keys() - spec.keys() == {"initContainers", "priorityClassName"}
    assert init.keys() == app.keys() == {"name", "image", "command", "env", "volumeMounts", "resources"}
    assert init["command"] == app["command"] == [rehearsalpod.COMMAND]
    assert (app["image"], app["env"], app["resources"]["limits"]["memory"]) == ("b", [SECRET], "64Mi")
    assert [entry["name"] for entry in spec["volumes"] + app["volumeMounts"]] == ["conf", "conf"]
    [(kind, affinity)] = spec["affinity"].items()
    [preferred] = affinity.pop("preferredDuringSchedulingIgnoredDuringExecution")
    assert (kind, affinity, preferred["preference"]["matchFields"][0]["values"]) == (
        "nodeAffinity",
        ZONE,
        ["node-1"],
    )
