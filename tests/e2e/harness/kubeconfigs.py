"""Kubeconfigs of any shape, and whom the API server takes their user for."""

import asyncio
import json
import sys

import urllib3

from controller.kube.client import Client
from controller.kube.connection import BlockingPool

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"


def document(cluster, user, name="only", **context):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
        "current-context": name,
    }


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return str(file)


def cluster_of(sandbox, **fields):
    return {"server": sandbox.server, "certificate-authority": str(sandbox.ca_file), **fields}


def script(source, *args, **fields):
    """A user's `exec` that runs Python."""
    return {"apiVersion": V1BETA1, "command": sys.executable, "args": ["-ISc", source, *args], **fields}


def answer(version=V1BETA1, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


def printing(text, **fields):
    return {"apiVersion": V1BETA1, "command": "echo", "args": [text], **fields}


def as_kubectl(ns, *args, **options):
    return json.loads(ns.kubectl("auth", "whoami", "-o=json", *args, **options).stdout)["status"]["userInfo"]


async def whoami(client):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    return json.loads(await client.request("POST", REVIEWS, body=review))["status"]["userInfo"]


def as_rollkeeper(connection):
    async def ask():
        async with Client(connection) as client:
            return await whoami(client)

    return asyncio.run(ask())


def as_watcher(pool):
    """A watcher only reads, so this is the answer to an administrator's read. A refusal names the user."""
    pool = pool if isinstance(pool, BlockingPool) else BlockingPool(pool)
    response = pool.get("/api/v1/namespaces/kube-system/podtemplates", {}, {}, urllib3.Timeout(60))
    return json.loads(response.data).get("message", "allowed")
