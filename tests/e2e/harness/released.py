"""The last release, run beside today's code."""

import sys

from apis import kubeyaml
from hack import release
from tests.e2e.harness.waiting import eventually


class Released:
    def __init__(self, directory):
        self.root = release.unpack(directory)
        # Ahead of the installed project, and of the working directory.
        self.env = {"PYTHONPATH": str(self.root), "PYTHONSAFEPATH": "1"}

    def rollkeeper(self, ns, *args, **options):
        return ns.run(sys.executable, "-m", "rollkeeper", *args, env=self.env, **options)


def install_crds(ns, root, edit=lambda crd: None):
    """Those under `root`. It returns once the server keeps the same fields of a DC's status as they do."""
    crds = [
        kubeyaml.load_all(file.read_text())[0] for file in sorted((root / "deploy" / "crds").glob("*.yaml"))
    ]
    for crd in crds:
        edit(crd)
        ns.client.apply(crd)
    schema = crds[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    known = {"rollout", "novelty"} & schema["properties"]["status"]["properties"].keys()
    probe = {"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "metadata": {"name": "probe"}}
    ns.create(probe)
    path, patch = ns.path("dc", "probe", "status"), {"status": {"rollout": {}, "novelty": {}}}
    options = {"params": {"dryRun": "All"}, "content_type": "application/merge-patch+json"}
    eventually(
        lambda: patch["status"].keys() & ns.client.request("PATCH", path, patch, **options)["status"].keys(),
        "the CRDs to be in force",
        equals=known,
    )
    ns.delete("dc", "probe")
