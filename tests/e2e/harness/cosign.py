"""The real cosign, offline, for a loopback registry without a password. A run takes half a second."""

import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import urllib3
from cryptography.hazmat.primitives import serialization

from controller.images.registry import MANIFEST_TYPES
from tests.e2e.harness import tools

# Without these, cosign calls Sigstore's public services.
_OFFLINE = ("--use-signing-config=false", "--tlog-upload=false")


@dataclass(frozen=True)
class Key:
    file: Path
    public: str


def key_pair(directory, private=None):
    """A new key of cosign's default type, or else `private`, a key of `cryptography`, imported."""
    directory = Path(tempfile.mkdtemp(prefix="cosign-", dir=directory))
    if private:
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (directory / "private.pem").write_bytes(private.private_bytes(*form))
        _run(directory, "import-key-pair", "--key", "private.pem", "--output-key-prefix", "cosign")
    else:
        _run(directory, "generate-key-pair")
    return Key(directory / "cosign.key", (directory / "cosign.pub").read_text())


def sign(image, key, *, legacy=False):
    """`image` may be a list, which one run signs."""
    images = image if isinstance(image, list) else [image]
    _run(key.file.parent, "sign", *_flags(key, legacy), *(each.reference for each in images))


def attest(image, key, *, legacy=False):
    (key.file.parent / "predicate.json").write_text('{"scanned": true}')
    predicate = "--type", "custom", "--predicate", "predicate.json"
    _run(key.file.parent, "attest", *_flags(key, legacy), *predicate, image.reference)


def copy_signature(source_image, target_image, *, legacy=False):
    """Put the source's signatures where the target's are looked for. Both must be in one repository."""
    assert source_image.reference.partition("@")[0] == target_image.reference.partition("@")[0]
    suffix = ".sig" if legacy else ""
    put_manifest(
        target_image, tag_for(target_image, suffix), manifest(source_image, tag_for(source_image, suffix))
    )


def tag_for(image, suffix=""):
    return image.digest.replace(":", "-") + suffix


def manifest(image, version):
    """A manifest from the image's repository."""
    return _request("GET", image, version, headers={"Accept": ", ".join(MANIFEST_TYPES)}).json()


def put_manifest(image, tag, content):
    """Push a manifest to the image's repository, and return its digest."""
    headers = {"Content-Type": content["mediaType"]}
    reply = _request("PUT", image, tag, body=json.dumps(content), headers=headers)
    return reply.headers["Docker-Content-Digest"]


def _request(method, image, version, **options):
    url = f"http://{image.registry}/v2/{image.repository}/manifests/{version}"
    reply = urllib3.request(method, url, timeout=60, retries=False, **options)
    assert reply.status < 300, f"{method} {url}: {reply.status} {reply.data}"
    return reply


def _flags(key, legacy):
    return "--key", key.file, *_OFFLINE, *(["--new-bundle-format=false"] if legacy else [])


def _run(directory, *arguments):
    # The first download starts an event loop, which an async test's own thread would refuse.
    with ThreadPoolExecutor(1) as thread:
        program = thread.submit(tools.cosign).result()
    done = subprocess.run(
        [program, *arguments],
        cwd=directory,
        env={"HOME": str(directory), "COSIGN_PASSWORD": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
