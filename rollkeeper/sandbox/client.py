"""A small blocking client for the sandbox's API server: paths in, plain dicts out."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3


class RequestFailed(Exception):
    def __init__(self, method: str, path: str, status: int, text: str) -> None:
        super().__init__(f"{method} {path}: {status} {text}")
        self.status = status
        self.text = text


class BlockingClient:
    """Safe to share between threads. It never retries."""

    def __init__(self, server: str, ca_file: Path, token: str) -> None:
        self.server = server
        self.ca_file = ca_file
        self.token = token
        self._http = urllib3.PoolManager(ca_certs=str(ca_file), retries=False, timeout=60, maxsize=16)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str] | None = None,
        content_type: str = "application/json",
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """Return the decoded answer (text if it is not JSON), or raise RequestFailed."""
        response = self._http.request(
            method,
            self.server + path + (f"?{urlencode(params)}" if params else ""),
            body=None if body is None else json.dumps(body),
            headers={
                "Authorization": f"Bearer {self.token}",
                "Content-Type": content_type,
                # The default field manager; it must differ from the controller's.
                "User-Agent": "sandbox-client",
                **(headers or {}),
            },
        )
        text = response.data.decode(errors="replace")
        if response.status >= 400:
            raise RequestFailed(method, path, response.status, text)
        return json.loads(text) if "json" in response.headers.get("Content-Type", "") else text

    def apply(self, manifest: Mapping[str, Any], *, manager: str = "sandbox", force: bool = True) -> Any:
        """Server-side apply."""
        metadata = manifest["metadata"]
        path = collection_path(manifest["apiVersion"], manifest["kind"], metadata.get("namespace"))
        return self.request(
            "PATCH",
            f"{path}/{metadata['name']}",
            manifest,
            params={"fieldManager": manager, "force": str(force).lower()},
            content_type="application/apply-patch+yaml",
        )

    def close(self) -> None:
        self._http.clear()


def collection_path(api_version: str, kind: str, namespace: str | None) -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    name = kind.lower()
    if name.endswith("y") and not name.endswith("ay"):
        plural = name[:-1] + "ies"
    elif name.endswith("ss"):
        plural = name + "es"
    else:
        plural = name.removesuffix("s") + "s"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


# Released names.
Client = BlockingClient
ApiError = RequestFailed
