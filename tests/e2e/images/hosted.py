"""Loopback stand-ins for hosted registries. They know each one's documented or reported habits, no more."""

import base64
import datetime
import hashlib
import ipaddress
import json
import posixpath
import re
import ssl
import uuid
from dataclasses import dataclass, replace
from urllib.parse import unquote

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.e2e.images.registries import PASSWORD, Scripted, basic, docker_config

CONTROLLER = "rollkeeper"


@dataclass(frozen=True)
class Habits:
    scheme: str = "Bearer"
    absent: int = 404
    """The answer for a repository that was never pushed."""
    closed: int = 401
    """The answer to an account that may not read the repository."""
    bad_login: int = 401
    depths: range = range(1, 20)
    """How many parts a repository's name may have."""
    stale_challenge: str | None = None
    """What a token that is no good gets in place of the usual challenge."""
    public: str | None = None
    """What anyone may read starts with this."""


HABITS = {
    "Artifact Registry": Habits(closed=403, depths=range(3, 20)),
    "GHCR": Habits(closed=403, bad_login=403, depths=range(2, 20)),
    "Quay": Habits(absent=401, depths=range(2, 20)),
    "GitLab": Habits(depths=range(2, 5)),
    "Artifactory": Habits(closed=403, depths=range(2, 20)),
    "Harbor": Habits(absent=401, depths=range(2, 20), stale_challenge='Basic realm="harbor"'),
    "ECR": Habits(scheme="Basic", closed=403),
    "ACR": Habits(),
    "Docker Hub": Habits(absent=401, depths=range(2, 3)),
}


class Hosted(Scripted):
    """It speaks TLS, and reads paths as leniently as any server might."""

    def __init__(self, directory, name, **habits):
        (directory := directory / uuid.uuid4().hex[:8]).mkdir()
        super().__init__(tls=write_chain(directory))
        self.ca_file = directory / "root.crt"
        self.auth_file = directory / "config.json"
        self.auth_file.write_text(json.dumps(docker_config(self.host, user=CONTROLLER)))
        self.habits = replace(HABITS[name], **habits)
        self.accounts = {CONTROLLER: (PASSWORD, "")}
        """Each user's password, and what the repositories that it may read start with."""
        self.tokens = {}
        self.redirects = {}
        """From a repository to the URL that a tag's name is appended to."""
        self.asked = []
        """The user and the repository of each request that came with a good credential or token."""
        self._repositories = {}
        self.script = self._answer

    def flags(self, prefix="", *, auth_file=True):
        """Makes it the cluster registry."""
        own = [f"--registry-auth-file={self.auth_file}"] if auth_file else []
        return [f"--registry={self.host}/{prefix}", f"--registry-ca-file={self.ca_file}", *own]

    def push(self, name):
        repository, _, tag = name.partition(":")
        assert len(repository.split("/")) in self.habits.depths, f"it would refuse the name {repository}"
        digest = f"sha256:{hashlib.sha256(uuid.uuid4().bytes).hexdigest()}"
        self._repositories.setdefault(repository, {})[tag] = digest
        return digest

    def _answer(self, request):
        path, sent = posixpath.normpath(unquote(request.path)).lower(), request.headers["Authorization"]
        user = next((name for name, (secret, _) in self.accounts.items() if sent == basic(name, secret)), "")
        if path == "/token":
            if sent and not user:
                return self.habits.bad_login, {}, b""
            self.tokens[token := uuid.uuid4().hex] = user, request.scopes
            return 200, {}, {"token": token}
        if path == "/v2":
            return 200 if user else 401, {}, b""
        repository, kind = re.fullmatch(r"/v2/(.+)/(manifests|tags)/[^/]+", path).groups()
        scope = f"repository:{repository}:pull"
        if self.habits.scheme == "Bearer":
            user, scopes = self.tokens.get((sent or "").removeprefix("Bearer "), ("", []))
            self.asked += [(user, repository)] if user else []
            if scope not in scopes:
                return self._refuse(401, scope, sent)
        elif user:
            self.asked.append((user, repository))
        else:
            return self._refuse(401, scope, sent)
        readable = [self.habits.public, self.accounts[user][1] if user else None]
        if not any(start is not None and repository.startswith(start) for start in readable):
            return self._refuse(self.habits.closed, scope, sent)
        tag = request.path.rpartition("/")[2]
        if repository in self.redirects and kind == "manifests":
            return 307, {"Location": self.redirects[repository] + tag}, b""
        if repository not in self._repositories:
            return self._refuse(self.habits.absent, scope, sent)
        tags = self._repositories[repository]
        if kind == "tags":
            return 200, {}, {"tags": list(tags)}
        return (200, {"Docker-Content-Digest": tags[tag]}, b"") if tag in tags else (404, {}, b"")

    def _refuse(self, status, scope, sent):
        challenge = f'{self.habits.scheme} realm="https://{self.host}/token",service="hosted",scope="{scope}"'
        if sent and self.habits.stale_challenge is not None:
            challenge = self.habits.stale_challenge
        return status, {"WWW-Authenticate": challenge} if status == 401 and challenge else {}, b""


def write_chain(directory):
    """Writes `root.crt`, `issuer.crt` below it and an unrelated `other.crt`; gives a server's context.

    As with some older authorities, no certificate has key identifiers.
    """
    now, pem = datetime.datetime.now(datetime.UTC), serialization.Encoding.PEM
    signers = {"root": "root", "other": "other", "issuer": "root", "server": "issuer"}
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in signers}
    for name, signer in signers.items():
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(x509.Name.from_rfc4514_string(f"CN={signer}"))
            .public_key(keys[name].public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(hours=1))
            .not_valid_after(now + datetime.timedelta(days=1))
            .add_extension(x509.BasicConstraints(ca=name != "server", path_length=None), critical=True)
            .add_extension(
                x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
            )
        )
        (directory / f"{name}.crt").write_bytes(builder.sign(keys[signer], hashes.SHA256()).public_bytes(pem))
    key = keys["server"].private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    chain = b"".join((directory / f"{name}.crt").read_bytes() for name in ("server", "issuer"))
    (directory / "server.pem").write_bytes(chain + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "server.pem")
    return context


def event(name, host, repository, tag, digest):
    """What that registry sends for a push."""
    owner, _, rest = repository.partition("/")
    match name:
        case "Artifact Registry":
            image = f"{host}/{repository}"
            message = {"action": "INSERT", "tag": f"{image}:{tag}", "digest": f"{image}@{digest}"}
            return {"message": {"data": base64.b64encode(json.dumps(message).encode()).decode()}}
        case "GHCR":
            version = {"container_metadata": {"tag": {"name": tag, "digest": digest}}}
            package = {"name": rest, "package_type": "CONTAINER", "owner": {"login": owner.title()}}
            return {"action": "published", "package": package | {"package_version": version}}
        case "Quay":
            return {"repository": repository, "docker_url": f"{host}/{repository}", "updated_tags": [tag]}
        case "Artifactory":
            data = {"repo_key": f"{owner}-local", "image_name": rest, "tag": tag, "sha256": digest[7:]}
            return {"domain": "docker", "event_type": "pushed", "data": data, "jpd_origin": f"https://{host}"}
        case "Harbor":
            resource = {"tag": tag, "digest": digest, "resource_url": f"{host}/{repository}:{tag}"}
            return {"type": "PUSH_ARTIFACT", "event_data": {"resources": [resource]}}
        case "ECR":
            account, _, _, region, *_ = host.split(".")
            image = {"repository-name": repository, "image-tag": tag, "image-digest": digest}
            detail = {"action-type": "REPLICATE", "result": "SUCCESS", "source-region": "us-east-2", **image}
            return {"source": "aws.ecr", "account": account, "region": region, "detail": detail}
        case "ACR":
            target = {"repository": repository, "tag": tag, "digest": digest}
            return {"action": "push", "request": {"host": host}, "target": target}
        case "Docker Hub":
            return {"push_data": {"tag": tag}, "repository": {"repo_name": repository}}
    raise ValueError(f"{name} sends no webhook")
