"""Finds the cluster, user and namespace that kubectl would use.

The Kubernetes library's loader is not used: it lets the last file win, ignores `as`, and goes on
anonymously when it cannot log in.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from yarl import URL

from apis import kubeyaml
from apis.loose import Json, mapping, mappings
from controller.kube.errors import ConnectionSettingsError

T = TypeVar("T")

POD_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
POD_SOURCE = "the pod's service account"
_HOME_FILE = "~/.kube/config"
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Section(msgspec.Struct, frozen=True, rename="kebab"):
    def __repr__(self) -> str:
        """Most of them hold credentials."""
        return f"{type(self).__name__}(...)"


class Named(_Section, frozen=True):
    name: str
    value: str = ""
    extension: Any = None


class Cluster(_Section, frozen=True):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[Named, ...] = ()


class Plugin(_Section, frozen=True, rename="camel"):
    command: str = ""
    api_version: str = ""
    args: tuple[str, ...] = ()
    env: tuple[Named, ...] = ()
    install_hint: str = ""
    interactive_mode: str = ""
    provide_cluster_info: bool = False


class AuthInfo(_Section, frozen=True):
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    plugin: Plugin | None = msgspec.field(default=None, name="exec")
    auth_provider: Json | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


class _Context(_Section, frozen=True):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


@dataclass(frozen=True)
class Choice:
    source: str
    """Where it came from, for messages."""
    cluster: Cluster
    user: AuthInfo
    namespace: str
    """Empty if the context names none."""


def choose(path: str = "", context: str = "", environ: Mapping[str, str] = os.environ) -> Choice:
    """Unlike kubectl, this never turns to the pod's account once a file or a context has been named."""
    named = path or environ.get("KUBECONFIG", "")
    source = named or _HOME_FILE
    files = _existing(source)
    merged = _Merged(files)
    name = context or merged.current
    if not (named or context) and in_pod(environ):
        chosen = merged.section("context", name, _Context, source) if name else _Context()
        if not chosen.cluster:
            return _pod_account(chosen.namespace, environ)
    if not files:
        raise _unusable(source, "there is no such file", "set KUBECONFIG to your kubeconfig's path")
    if not name:
        raise _unusable(
            source, "it has no current-context", "pass --context, or `kubectl config use-context`"
        )
    chosen = merged.section("context", name, _Context, source)
    cluster = merged.section("cluster", chosen.cluster, Cluster, source)
    # `kubectl proxy` logs in for its callers, so with plain HTTP the user need not exist.
    needless = cluster.server.startswith("http://") and not merged.has("user", chosen.user)
    user = (
        merged.section("user", chosen.user, AuthInfo, source) if chosen.user and not needless else AuthInfo()
    )
    for subject, fault in (
        (f"the cluster {chosen.cluster!r}", cluster_fault(cluster)),
        (f"the user {chosen.user!r}", user_fault(user)),
    ):
        if fault:
            raise ConnectionSettingsError(f"cannot use {source}: {subject} {fault}")
    return Choice(source, cluster, user, chosen.namespace)


def in_pod(environ: Mapping[str, str] = os.environ) -> bool:
    addressed = environ.get("KUBERNETES_SERVICE_HOST") and environ.get("KUBERNETES_SERVICE_PORT")
    return bool(addressed) and os.path.isfile(POD_ACCOUNT / "token")


def pod_namespace() -> str:
    try:
        return (POD_ACCOUNT / "namespace").read_text().strip()
    except OSError:
        return ""


def cluster_fault(cluster: Cluster) -> str:
    try:
        server = URL(cluster.server)
    except ValueError:
        server = URL()
    if server.scheme not in ("http", "https") or not server.host:
        return "has no server, or one that is no URL; write it like https://HOST:6443"
    if server.user or server.password:
        return "has a login in its server's URL; move it to the user"
    if cluster.certificate_authority and cluster.certificate_authority_data:
        return "has both certificate-authority and certificate-authority-data; keep one"
    if cluster.insecure_skip_tls_verify and (
        cluster.certificate_authority or cluster.certificate_authority_data
    ):
        return "has both a certificate authority and insecure-skip-tls-verify; keep one"
    return ""


def user_fault(user: AuthInfo) -> str:
    certificates = list(filter(None, (user.client_certificate, user.client_certificate_data)))
    keys = list(filter(None, (user.client_key, user.client_key_data)))
    extra = [value for values in user.as_user_extra.values() for value in values]
    if len(certificates) > 1 or len(keys) > 1:
        return "has its client certificate or key both as a file and as data; keep one"
    if certificates and not keys:
        return "has a client certificate without a key; add client-key"
    if (user.token or user.token_file) and (user.username or user.password):
        return "has both a token and a password; keep one"
    if user.plugin and user.auth_provider:
        return "has both exec and auth-provider; keep one"
    if (user.as_uid or user.as_groups or user.as_user_extra) and not user.as_user:
        return "has as-uid, as-groups or as-user-extra without `as`; name the user to act as"
    if not all(text.isprintable() for text in (user.as_user, user.as_uid, *user.as_groups, *extra)):
        return "has a control character in whom to act as; remove it"
    return ""


class _Merged:
    """The first file to define a name, or the current context, wins."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.current = ""
        self._sections: dict[tuple[str, str], tuple[Path, Json]] = {}
        for file in files:
            document = _read(file)
            self.current = self.current or str(document.get("current-context", ""))
            for kind in ("cluster", "user", "context"):
                entries = mappings(document.get(f"{kind}s"))
                found = {str(entry.get("name", "")): mapping(entry.get(kind)) for entry in entries}
                if len(found) < len(entries):
                    raise _unusable(file, f"two of its {kind}s have the same name", "rename one")
                for name, section in found.items():
                    self._sections.setdefault((kind, name), (file, section))

    def has(self, kind: str, name: str) -> bool:
        return (kind, name) in self._sections

    def section(self, kind: str, name: str, view: type[T], source: str) -> T:
        if not self.has(kind, name):
            raise _unusable(source, f"it has no {kind} {name!r}", "set KUBECONFIG, or check --context")
        file, section = self._sections[kind, name]
        try:
            return msgspec.convert(_anchored(section, file.absolute().parent), view)
        except msgspec.ValidationError as error:
            raise _unusable(
                file, f"the {kind} {name!r} is malformed: {error}", "correct that field"
            ) from None


def _existing(source: str) -> list[Path]:
    parts = [source] if os.path.exists(source) else source.split(os.pathsep)
    paths = dict.fromkeys(os.path.expanduser(part) for part in parts if part)
    return [Path(path) for path in paths if os.path.exists(path)]


def _read(file: Path) -> Json:
    try:
        [document, *_] = kubeyaml.load_all(kubeyaml.text_of(file.read_bytes())) or [None]
    except OSError as error:
        raise _unusable(file, str(error.strerror), "name a file that you may read") from None
    except UnicodeError:
        raise _unusable(file, "it is not text", "set KUBECONFIG to your kubeconfig's path") from None
    except kubeyaml.BadInput as error:
        raise ConnectionSettingsError(f"{file} is not a valid kubeconfig: {error}") from None
    if not isinstance(document, dict | None):
        raise _unusable(file, "it is not a valid kubeconfig", "set KUBECONFIG to your kubeconfig's path")
    return mapping(_without_nulls(document))


def _without_nulls(value: Any) -> Any:
    """kubectl writes an empty list as null."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(inner) for inner in value] if isinstance(value, list) else value


def _anchored(section: Json, folder: Path) -> Json:
    """A relative path starts at the file that holds it. A command without a slash is looked up on PATH."""
    changes: Json = {
        field: str(folder / path)
        for field in _PATH_FIELDS
        if isinstance(path := section.get(field), str) and path
    }
    if isinstance(command := mapping(section.get("exec")).get("command"), str) and os.sep in command:
        changes["exec"] = {**section["exec"], "command": str(folder / command)}
    return section | changes


def _pod_account(namespace: str, environ: Mapping[str, str]) -> Choice:
    host, port = environ["KUBERNETES_SERVICE_HOST"], environ["KUBERNETES_SERVICE_PORT"]
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Cluster(server, certificate_authority=str(POD_ACCOUNT / "ca.crt"))
    if cluster_fault(cluster):
        raise _unusable(POD_SOURCE, "KUBERNETES_SERVICE_HOST and _PORT make no address", "correct them")
    return Choice(POD_SOURCE, cluster, AuthInfo(token_file=str(POD_ACCOUNT / "token")), namespace)


def _unusable(source: object, cause: str, fix: str) -> ConnectionSettingsError:
    return ConnectionSettingsError(f"cannot load the cluster's address from {source}: {cause}; {fix}")
