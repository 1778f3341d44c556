"""Records every change to a namespace's DCs, RCs and pods."""

import contextlib
import json
import threading
import time

import urllib3

from rollkeeper.sandbox.client import ApiError
from tests.e2e.harness.invariants import Change, History
from tests.e2e.harness.reading import resource_version
from tests.e2e.harness.waiting import eventually

_FAULTS = (urllib3.exceptions.HTTPError, OSError, ValueError, ApiError)


class Recorder:
    def __init__(self, objects, since_version):
        self._watches = [_Watch(objects, kind, since_version) for kind in ("dc", "rc", "pod")]

    def history(self):
        """Everything up to now. All kinds share one etcd, so resourceVersion orders them."""
        horizon = min(watch.catch_up() for watch in self._watches)
        changes = [change for watch in self._watches for change in watch.changes if change.version <= horizon]
        gaps = [gap for watch in self._watches for gap in watch.gaps]
        return History(sorted(changes, key=lambda change: change.version), gaps)

    def close(self):
        for watch in self._watches:
            watch.close()


class _Watch:
    def __init__(self, objects, kind, since_version):
        self.changes = []
        self.gaps = []
        self._client, self._path, self._kind = objects.client, objects.path(kind), kind
        self._version = since_version
        self._live = {}
        self._response = None
        self._closed = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def catch_up(self):
        """Return a resourceVersion up to which every change has been recorded."""
        try:
            listing = self._client.request("GET", self._path)
        except _FAULTS:  # The test stopped the API server for good.
            return self._version
        horizon = resource_version(listing)
        listed = {item["metadata"]["uid"] for item in listing["items"]}
        newest = max(map(resource_version, listing["items"]), default=0)

        def caught_up():
            return self._version >= horizon or (self._version >= newest and set(self._live) <= listed)

        eventually(caught_up, f"the watch on {self._path} to catch up")
        return horizon

    def close(self):
        self._closed.set()
        with contextlib.suppress(AttributeError, RuntimeError, *_FAULTS):
            self._response.shutdown()

    def _run(self):
        with urllib3.PoolManager(ca_certs=str(self._client.ca_file), retries=False) as http:
            while not self._closed.is_set():
                with contextlib.suppress(*_FAULTS):
                    self._follow(http)
                self._closed.wait(0.1)

    def _follow(self, http):
        query = f"?watch=1&allowWatchBookmarks=1&resourceVersion={self._version}"
        headers = {"Authorization": f"Bearer {self._client.token}"}
        url = self._client.server + self._path + query
        with http.request("GET", url, headers=headers, preload_content=False) as self._response:
            if self._response.status != 200 or self._closed.is_set():
                return
            for event in map(json.loads, self._response):
                if event["type"] == "ERROR":
                    if event["object"].get("code") == 410:
                        self._relist()
                    return
                if event["type"] != "BOOKMARK":
                    self._record(
                        event["object"], resource_version(event["object"]), event["type"] == "DELETED"
                    )
                self._version = resource_version(event["object"])

    def _relist(self):
        listing = self._client.request("GET", self._path)
        horizon = resource_version(listing)
        listed = {item["metadata"]["uid"]: item for item in listing["items"]}
        for uid in self._live.keys() - listed.keys():
            self._record(self._live[uid], horizon, deleted=True)
        for item in listed.values():
            if resource_version(item) > self._version:
                self._record(item, resource_version(item), deleted=False)
        self.gaps.append(range(self._version + 1, horizon + 1))
        self._version = horizon

    def _record(self, obj, version, deleted):
        self.changes.append(Change(self._kind, obj, version, deleted, time.time()))
        if deleted:
            self._live.pop(obj["metadata"]["uid"], None)
        else:
            self._live[obj["metadata"]["uid"]] = obj
