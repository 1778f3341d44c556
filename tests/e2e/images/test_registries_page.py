"""Each example of docs/registries.md, with a stand-in's address in place of the registry's."""

import base64
import hmac
import json
import re
import shutil

import pytest
import urllib3
import yaml

from hack.generate_manifest import CHART
from tests.e2e.harness import dc, eventually, image_of, pages, require
from tests.e2e.images import hosted as registries

PASSWORD = '{\n  "private_key": "a:b, c"\n}'
PUBLIC_URL = "https://rollkeeper.example.com"


def chart_flags(ns, values, directory):
    """The controller's registry flags as the chart renders them, with its Secret mounted in `directory`."""
    rendered = ns.helm("template", "rollkeeper", CHART, "--values=-", input=values).stdout
    found = (obj for obj in yaml.load_all(rendered, yaml.CSafeLoader) if obj and obj["kind"] == "Deployment")
    pod = next(d for d in found if d["metadata"]["name"] == "rollkeeper-controller")["spec"]["template"][
        "spec"
    ]
    secret = next(v["secret"]["secretName"] for v in pod["volumes"] if v["name"] == "registry-auth")
    for key, content in ns.get("secret", secret)["data"].items():
        (directory / key).write_bytes(base64.b64decode(content))
    container = pod["containers"][0]
    mount = next(m["mountPath"] for m in container["volumeMounts"] if m["name"] == "registry-auth")
    return [arg.replace(mount, str(directory)) for arg in container["args"] if arg.startswith("--registry")]


def send(form, payload):
    """`form` is what the page says to enter at the registry."""
    headers, body = dict(line.split(": ", 1) for line in form.splitlines()), json.dumps(payload).encode()
    if secret := headers.pop("Secret", ""):
        headers["X-Hub-Signature-256"] = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
    url = headers.pop("URL")
    return urllib3.request("POST", url, body=body, headers=headers, timeout=60, retries=False).data


@pytest.mark.parametrize("name", registries.HABITS)
def test_a_push_rolls_out_through_the_registrys_webhook(bare_ns, hosted, tmp_path, name):
    ns, registry = bare_ns, hosted(name)
    (values,), (login, *report) = (pages.blocks("registries", name, kind) for kind in ("yaml", "sh"))
    host, slash, prefix = yaml.safe_load(values)["controller"]["flags"]["registry"].partition("/")

    login = login.replace(host, registry.host).replace("rollkeeper-system", ns.name)
    ns.shell(login, env={"PASSWORD": PASSWORD, "CLIENT_ID": "0000-1111"})
    flags = chart_flags(ns, values.replace(host, registry.host), tmp_path)
    user = json.loads((tmp_path / ".dockerconfigjson").read_text())["auths"][registry.host]["username"]
    registry.accounts = {user: (PASSWORD, prefix)}
    # Payloads name the real host, which the alias keeps us from calling.
    controller = ns.start_controller(
        *flags,
        f"--registry-alias={host}={registry.host}",
        f"--registry-ca-file={registry.ca_file}",
        "--poll-seconds=1e8",
    )
    shown = ns.shell(pages.blocks("registries", "Steps", "sh")[0]).stdout.splitlines()[-1]
    assert shown == f"{registry.host}{slash}{prefix}/{ns.name}/web"

    repository = shown.partition("/")[2]
    first = registry.push(f"{repository}:latest")
    ns.create(dc("web", tag="web:latest", replicas=0))
    assert image_of(ns.wait_complete("web", 1)) == f"{shown}@{first}"
    eventually(lambda: controller.metrics().total("rollkeeper_image_lookups_total", source="listing"))

    second = registry.push(f"{repository}:latest")
    (webhook,) = report or pages.blocks("registries", name, "text")
    webhook = webhook.replace(PUBLIC_URL, controller.webhook_base_url)
    webhook = re.sub(r"\bSECRET\b", ns.sandbox.token("webhook"), webhook)
    if report:
        require(shutil.which("curl"), "curl")
        answer = ns.shell(webhook, env={"IMAGE": f"{host}/{repository}:latest"}).stdout
    else:
        answer = send(webhook, registries.event(name, host, repository, "latest", second))
    assert json.loads(answer)["result"] == "accepted"
    assert image_of(ns.wait_complete("web", 2)) == f"{shown}@{second}"
