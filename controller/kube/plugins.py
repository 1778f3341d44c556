"""Runs a kubeconfig's credential plugin, such as `aws eks get-token`, as kubectl does."""

import base64
import os
import subprocess
from datetime import datetime

import msgspec

from apis.loose import Json
from controller.kube.errors import NoCredentials
from controller.kube.kubeconfig import Cluster, Plugin

# With a terminal there is no limit, since a person may be logging in.
TIMEOUT_SECONDS = 120
_V1, _V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
_EXTENSION = "client.authentication.k8s.io/exec"


class Issued(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _Answer(msgspec.Struct, rename="camel"):
    api_version: str = ""
    status: Issued | None = None


def run(plugin: Plugin, cluster: Cluster, authority: bytes) -> Issued:
    """Messages never quote the plugin's arguments, variables or output: each may hold a secret."""
    interactive = is_interactive(plugin, terminal=os.isatty(0))
    spec: Json = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    question = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    own = {variable.name: variable.value for variable in plugin.env}
    try:
        # Its stderr is ours, for prompts and for its own account of a failure.
        ended = subprocess.run(
            [plugin.command, *plugin.args],
            env={**os.environ, **own, "KUBERNETES_EXEC_INFO": question.decode()},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=None if interactive or os.isatty(2) else TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        fix = " ".join(plugin.install_hint.split()) or "install it, or correct exec.command in the kubeconfig"
        raise _failure(plugin, f"was not found; {fix}") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "an argument or a variable is not valid"
        raise _failure(plugin, f"cannot be run: {cause}; check exec in the kubeconfig") from None
    except subprocess.TimeoutExpired:
        raise _failure(plugin, f"gave no answer in {TIMEOUT_SECONDS} s; try it by hand") from None
    if ended.returncode:
        raise _failure(plugin, f"failed with exit code {ended.returncode}; log in again, or try it by hand")
    return read_answer(plugin, ended.stdout)


def is_interactive(plugin: Plugin, *, terminal: bool) -> bool:
    if plugin.api_version not in (_V1, _V1BETA1):
        raise _failure(plugin, f"has the apiVersion {plugin.api_version!r}; set it to {_V1BETA1} or {_V1}")
    mode = plugin.interactive_mode or ("IfAvailable" if plugin.api_version == _V1BETA1 else "")
    if mode not in ("Never", "IfAvailable", "Always"):
        raise _failure(plugin, "has no valid interactiveMode; set it to Never, IfAvailable or Always")
    if mode == "Always" and not terminal:
        raise _failure(plugin, "needs a terminal as standard input; use one, or change its interactiveMode")
    return terminal and mode != "Never"


def read_answer(plugin: Plugin, output: bytes) -> Issued:
    try:
        answer = msgspec.json.decode(output, type=_Answer)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise _failure(plugin, "printed no valid ExecCredential; try it by hand") from None
    if answer.api_version != plugin.api_version:
        raise _failure(plugin, f"did not answer as {plugin.api_version}; correct its apiVersion")
    issued = answer.status or Issued()
    if bool(issued.client_certificate_data) != bool(issued.client_key_data):
        raise _failure(plugin, "gave only one of a certificate and its key; try it by hand")
    if not (issued.token or issued.client_certificate_data):
        raise _failure(plugin, "gave neither a token nor a certificate; log in again")
    return issued


def _cluster_info(cluster: Cluster, authority: bytes) -> Json:
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = next((each.extension for each in cluster.extensions if each.name == _EXTENSION), None)
    return {key: value for key, value in info.items() if value} | {"config": config}


def _failure(plugin: Plugin, what: str) -> NoCredentials:
    return NoCredentials(f"the kubeconfig's credential plugin {plugin.command!r} {what}")
