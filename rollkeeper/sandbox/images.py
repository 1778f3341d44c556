"""Push tiny images to the sandbox registry, for the simulated node to "run"."""

import gzip
import hashlib
import io
import json
import tarfile
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urljoin

import urllib3

from rollkeeper.errors import UserError

_OCI = "application/vnd.oci.image"


@dataclass(frozen=True)
class Image:
    registry: str
    repository: str
    tag: str
    digest: str

    @property
    def reference(self) -> str:
        """By digest, as a trigger injects it."""
        return f"{self.registry}/{self.repository}@{self.digest}"

    @property
    def tagged(self) -> str:
        return f"{self.registry}/{self.repository}:{self.tag}"


def unique_layer() -> bytes:
    """An uncompressed tar file that no other image has."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(f"build-{uuid.uuid4().hex}"))
    return buffer.getvalue()


def push(
    registry: str,
    repository: str,
    tag: str = "latest",
    *,
    behavior: str | None = None,
    output: str = "",
    labels: Mapping[str, str] | None = None,
    ports: Sequence[int] = (),
) -> Image:
    """Push an image with a new digest. `behavior` and `output` tell the simulated node how it acts."""
    layer = unique_layer()
    env = {"SANDBOX_BEHAVIOR": behavior, "SANDBOX_OUTPUT": output}
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {
            "Env": [f"{name}={value}" for name, value in env.items() if value],
            "Labels": dict(labels or {}),
            "ExposedPorts": {f"{port}/tcp": {} for port in ports},
        },
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer)]},
    }
    base = f"http://{registry}/v2/{repository}"
    with urllib3.PoolManager(retries=False, timeout=60) as http:
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_OCI}.manifest.v1+json",
            "config": _upload(http, base, json.dumps(config).encode(), f"{_OCI}.config.v1+json"),
            "layers": [_upload(http, base, gzip.compress(layer), f"{_OCI}.layer.v1.tar+gzip")],
        }
        body = json.dumps(manifest).encode()
        _send(http, "PUT", f"{base}/manifests/{tag}", body, f"{_OCI}.manifest.v1+json")
    return Image(registry, repository, tag, _digest(body))


def _upload(http: urllib3.PoolManager, base: str, blob: bytes, media_type: str) -> dict[str, object]:
    location = urljoin(base, _send(http, "POST", f"{base}/blobs/uploads/").headers["Location"])
    _send(http, "PUT", f"{location}{'&' if '?' in location else '?'}digest={_digest(blob)}", blob)
    return {"mediaType": media_type, "digest": _digest(blob), "size": len(blob)}


def _send(
    http: urllib3.PoolManager,
    method: str,
    url: str,
    body: bytes = b"",
    content_type: str = "application/octet-stream",
) -> urllib3.BaseHTTPResponse:
    try:
        response = http.request(method, url, body=body, headers={"Content-Type": content_type})
    except urllib3.exceptions.HTTPError as error:
        raise UserError(f"cannot push to {url}: {error}; is the sandbox up?") from error
    if response.status >= 300:
        raise UserError(f"cannot push to {url}: {response.status} {response.data.decode(errors='replace')}")
    return response


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
