"""A test's namespace: its objects, images, rollouts and command lines."""

import copy
import os
import sys
import sysconfig
import uuid

import pytest

from apis import names
from rollkeeper.sandbox import images
from rollkeeper.sandbox.client import Client
from rollkeeper.sandbox.node.containers import BEHAVIOR_ANNOTATION
from tests.e2e.harness import reading
from tests.e2e.harness.objects import Objects
from tests.e2e.harness.recorder import Recorder
from tests.e2e.harness.waiting import TIMEOUT_SECONDS, eventually


class Namespace(Objects):
    def __init__(self, cluster, name, created_at_version):
        super().__init__(cluster.client, name)
        self.cluster = cluster
        self.sandbox = cluster.sandbox
        self.recorder = Recorder(Objects(cluster.client, name), created_at_version)

    @property
    def v1(self):
        """The same namespace through API version `v1`, and so through the gateway if there is one."""
        view = copy.copy(self)
        view.version = "v1"
        return view

    def as_account(self, account, *, rules=None, cluster_role=None):
        """The same namespace as a service account, created if need be. Command lines use its token too."""
        self.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}})
        if rules or cluster_role:
            self.grant(account, rules=rules, cluster_role=cluster_role)
        answer = self.client.request("POST", self.path("sa", account, "token"), {"spec": {}})
        view = copy.copy(self)
        view.client = Client(self.sandbox.server, self.sandbox.ca_file, answer["status"]["token"])
        return view

    def grant(self, account, *, rules=None, cluster_role=None, account_namespace=None):
        """Give a service account rights here, and return once the authorizer honours the first of them."""
        group, name, home = "rbac.authorization.k8s.io", _unique(account), account_namespace or self.name
        header = {"apiVersion": f"{group}/v1", "metadata": {"name": name}}
        if cluster_role:
            rules = self.client.request("GET", f"/apis/{group}/v1/clusterroles/{cluster_role}")["rules"]
        else:
            self.create(header | {"kind": "Role", "rules": rules})
        role = {
            "apiGroup": group,
            "kind": "ClusterRole" if cluster_role else "Role",
            "name": cluster_role or name,
        }
        subject = {"kind": "ServiceAccount", "name": account, "namespace": home}
        binding = self.create(header | {"kind": "RoleBinding", "roleRef": role, "subjects": [subject]})
        resource, _, subresource = rules[0]["resources"][0].partition("/")
        attributes = {
            "namespace": self.name,
            "group": rules[0]["apiGroups"][0],
            "verb": rules[0]["verbs"][0],
            "resource": resource,
            "subresource": subresource,
            "name": rules[0].get("resourceNames", [""])[0],
        }
        review = {
            "spec": {"user": f"system:serviceaccount:{home}:{account}", "resourceAttributes": attributes}
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.client.request("POST", path, review)["status"]["allowed"], f"binding {name}")
        return binding

    def push(self, tag="web:latest", **options):
        """Push a new image to `<registry>/<this namespace>/<tag>`."""
        stream, _, tag = tag.partition(":")
        repository = f"{self.name}/{stream}"
        return images.push(self.sandbox.registry, repository, tag or "latest", **options)

    def crane_push(self, tag="web:latest"):
        """Like `push`, with the real `crane`."""
        stream, _, tag = tag.partition(":")
        repository, tag = f"{self.name}/{stream}", tag or "latest"
        layer = self.cluster.directory / _unique("layer")
        layer.write_bytes(images.unique_layer())
        pushed = self.crane("append", "-f", layer, "-t", f"{self.sandbox.registry}/{repository}:{tag}")
        return images.Image(self.sandbox.registry, repository, tag, pushed.stdout.strip().partition("@")[2])

    def revisions(self, name="web"):
        """The DC's RCs, oldest first."""
        return sorted(self.list("rc", f"{names.CONFIG_NAME}={name}"), key=reading.version)

    def phases(self, name="web"):
        return {reading.version(rc): reading.phase(rc) for rc in self.revisions(name)}

    def sizes(self, name="web"):
        return {reading.version(rc): rc["spec"]["replicas"] for rc in self.revisions(name)}

    def pods(self, name="web", version=None):
        """The application pods of a DC or of one revision, terminating ones included."""
        revision = f",{names.REVISION_LABEL}={name}-{version}" if version else ""
        return self.list("pod", f"{names.CONFIG_LABEL}={name}{revision}")

    def set_env(self, name="web", **variables):
        """Set variables in the DC's first container: the simplest config change."""

        def change(dc):
            container = dc["spec"]["template"]["spec"]["containers"][0]
            kept = [entry for entry in container.get("env", []) if entry["name"] not in variables]
            container["env"] = kept + [{"name": key, "value": value} for key, value in variables.items()]

        return self.edit("dc", name, change)

    def set_behavior(self, pod, behavior):
        """Release (`ok`) or break a pod, given by name or as an object."""
        name = pod if isinstance(pod, str) else pod["metadata"]["name"]
        return self.annotate("pod", name, {BEHAVIOR_ANNOTATION: behavior})

    def wait_phase(self, name, version, wanted, *, timeout=TIMEOUT_SECONDS):
        """Return the RC once it is in that phase. Fails at once if it completes or fails instead."""
        __tracebackhide__ = True

        def reached():
            rc = self.get("rc", f"{name}-{version}")
            if reading.phase(rc) != wanted and reading.phase(rc) in ("Complete", "Failed"):
                reason = reading.annotation(rc, names.STATUS_REASON)
                pytest.fail(f"{name}-{version} is {reading.phase(rc)}, not {wanted}: {reason}")
            assert reading.phase(rc) == wanted
            return rc

        return eventually(reached, f"{name}-{version} to be {wanted}", timeout=timeout)

    def wait_complete(self, name="web", version=1, **options):
        """Return the RC once it is Complete and the DC's status says so."""
        return self._wait_outcome(name, version, "Complete", "NewReplicationControllerAvailable", **options)

    def wait_failed(self, name="web", version=1, **options):
        """Return the RC once it is Failed and the DC's status says so. The rollback may not be done."""
        return self._wait_outcome(name, version, "Failed", None, **options)

    def _wait_outcome(self, name, version, wanted, reason, *, timeout=TIMEOUT_SECONDS):
        __tracebackhide__ = True
        rc = self.wait_phase(name, version, wanted, timeout=timeout)

        def reported():
            dc = self.get("dc", name)
            progressing = reading.condition(dc, "Progressing")
            if dc["status"]["latestVersion"] > version or dc["spec"].get("paused"):
                return True
            return progressing["reason"] == reason if reason else progressing["status"] == "False"

        eventually(reported, f"dc/{name} to report that version {version} is {wanted}", timeout=timeout)
        return rc

    def wait_condition(self, name, type, *, containing="", kind="dc", timeout=TIMEOUT_SECONDS, **fields):
        """Return the condition once it has `fields` (status=, reason=) and its message has `containing`."""
        __tracebackhide__ = True

        def matching():
            found = reading.condition(self.get(kind, name), type)
            assert found and fields.items() <= found.items() and containing in found.get("message", ""), found
            return found

        return eventually(matching, f"{type} {fields} {containing!r} on {kind}/{name}", timeout=timeout)

    def wait_tag(self, tag, image):
        """Return the stream once the head of `tag` ("web:latest") is that pushed image."""
        stream, _, tag = tag.partition(":")

        def moved():
            obj = self.get("is", stream)
            heads = {entry["tag"]: entry.get("items") or [] for entry in obj["status"]["tags"]}
            assert heads[tag][0]["image"] == image.digest
            return obj

        return eventually(moved, f"{stream}:{tag} to be {image.digest}")

    def settle(self, name="web"):
        """Return the DC once the controller has looked at it afresh, to prove that nothing more happened.

        It writes a strategy annotation, which starts no rollout, and waits for observedGeneration.
        Twice, because a reconcile may report the generation before it makes its other writes.
        """
        for _ in range(2):
            nudge = {"spec": {"strategy": {"annotations": {"e2e.rollkeeper.io/nudge": _unique("n")}}}}
            generation = self.patch("dc", name, nudge)["metadata"]["generation"]
            eventually(
                lambda wanted=generation: self.get("dc", name)["status"]["observedGeneration"] >= wanted,
                f"dc/{name} to observe generation {generation}",
            )
        return self.get("dc", name)

    def start_controller(self, *flags, **options):
        return self.cluster.start_controller(*flags, namespaces=[self], **options)

    @property
    def kubeconfig(self):
        """A kubeconfig whose default namespace is this one."""
        return self.cluster.kubeconfig(self.client.token, namespace=self.name)

    def kubectl(self, *args, **options):
        return self.run(self.sandbox.program("kubectl"), *args, **options)

    def oc(self, *args, **options):
        return self.run(self.sandbox.program("oc"), *args, **options)

    def helm(self, *args, **options):
        return self.run(self.sandbox.program("helm"), *args, **options)

    def crane(self, *args, **options):
        return self.run(self.sandbox.program("crane"), *args, **options)

    def rollkeeper(self, *args, **options):
        return self.run(sys.executable, "-m", "rollkeeper", *args, **options)

    def shell(self, script, *, cwd=None, env=None, **options):
        """Run a script as a reader of the docs would, by default in a folder of the test's own."""
        __tracebackhide__ = True
        path = os.pathsep.join([self.sandbox.bin_path, sysconfig.get_path("scripts"), *os.get_exec_path()])
        env = {"PATH": path, "REGISTRY": self.sandbox.registry, **(env or {})}
        cwd = cwd or self.cluster.directory
        return self.run("bash", "-euo", "pipefail", "-c", script, cwd=cwd, env=env, **options)

    def run(self, *argv, env=None, **options):
        return self.cluster.run(*argv, env={"KUBECONFIG": str(self.kubeconfig), **(env or {})}, **options)


def _unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:8]}"
