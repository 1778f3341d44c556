"""The node cannot touch the machine or reach beyond it."""

import json
import os
import subprocess
from pathlib import Path

from tests.e2e.realnode.node.state import POD_NETWORK, SERVICE_NETWORK


def test_there_is_no_route_out(node):
    routes = json.loads(subprocess.check_output(["ip", "-json", "route"]))
    assert {route["dst"] for route in routes} == {POD_NETWORK, SERVICE_NETWORK}
    assert Path("/etc/resolv.conf").read_text() == ""


def test_the_machines_files_and_settings_are_read_only(node):
    settings = [folder for folder in Path("/proc/sys").iterdir() if folder.name != "net"]
    folders = [Path("/"), Path("/sys"), *settings]
    assert [folder for folder in folders if not os.statvfs(folder).f_flag & os.ST_RDONLY] == []
