"""A kubeconfig means to us what it means to the real kubectl."""

import asyncio
import base64
import json
import os
import pty
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from kubernetes import client as library

from controller.kube import credentials, kubeconfig, logins
from controller.kube.client import Client
from controller.kube.connection import BlockingPool, connect
from controller.kube.errors import ConnectionSettingsError, NoCredentials, Unavailable
from tests.e2e.harness import pki
from tests.e2e.harness.kubeconfigs import (
    V1,
    answer,
    as_kubectl,
    as_rollkeeper,
    as_watcher,
    cluster_of,
    document,
    printing,
    script,
    whoami,
    write,
)

SECRET = "hunter2"
CONTROLLER = "system:serviceaccount:rollkeeper-system:rollkeeper-controller"
CAT = {"apiVersion": V1, "command": "cat", "interactiveMode": "Never"}


@pytest.fixture
def tokens(bare_sandbox):
    return bare_sandbox.token("admin"), bare_sandbox.token("rollkeeper-controller")


@pytest.fixture
def user_file(bare_sandbox, tmp_path):
    return lambda user, **cluster: write(
        tmp_path / "config", document(cluster_of(bare_sandbox, **cluster), user)
    )


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(logins, "REREAD_SECONDS", 0)
    monkeypatch.setattr(credentials, "MIN_RENEWAL_SECONDS", 0)


def certificate(sandbox, name):
    return pki.issue(name, pki.Pair.of(sandbox, "ca"))


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_every_kind_of_user_is_who_kubectl_would_be(bare_ns, tmp_path, tokens, user_file):
    admin, controller = tokens
    pair = certificate(bare_ns.sandbox, "carol")
    pair.write(tmp_path / "carol")
    write(tmp_path / "token", f"{controller}\n")
    write(tmp_path / "bin" / "login", '#!/bin/sh\necho "$ANSWER"\n')
    (tmp_path / "bin" / "login").chmod(0o700)
    beside = CAT | {"command": "bin/login", "env": [{"name": "ANSWER", "value": answer(V1, token=admin)}]}
    failing, files = script("exit(1)"), {"client-certificate": "carol.crt", "client-key": "carol.key"}
    data = {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}
    full = {
        "as": "zoë",
        "as-uid": "42",
        "as-groups": ["a, b", "system:masters"],
        "as-user-extra": {"example.com/why%": ["one", "two"]},
    }
    users = [
        (CONTROLLER, {"tokenFile": "token"}),
        (CONTROLLER, {"tokenFile": "token", "token": admin}),
        ("admin", {"tokenFile": "absent", "token": admin}),
        ("carol", files),
        ("carol", data),
        ("admin", {"exec": beside}),
        ("admin", {"exec": printing(answer(token=admin), env=None)}),
        (
            "carol",
            {
                "exec": script(
                    "import sys; print(sys.argv[1])",
                    answer(clientCertificateData=pair.certificate, clientKeyData=pair.key),
                )
            },
        ),
        ("admin", {"exec": failing, "token": admin}),
        ("carol", {"exec": failing, **files}),
        ("dave", {"token": admin, "as": "dave"}),
        ("zoë", {"exec": beside, **full}),
    ]
    for name, user in users:
        connection = connect(path := user_file(user))
        expected = as_kubectl(bare_ns, env={"KUBECONFIG": path})
        assert expected["username"] == name
        assert as_rollkeeper(connection) == expected
        assert ("allowed" if "system:masters" in expected["groups"] else f'"{name}"') in as_watcher(
            connection
        )


def test_what_stops_kubectl_stops_us_with_its_cause_and_no_secret(bare_ns, tmp_path, tokens, user_file):
    one, other = (certificate(bare_ns.sandbox, name) for name in ("one", "other"))
    mismatched = {"client-certificate-data": encoded(one.certificate), "client-key-data": encoded(other.key)}
    token = {"token": tokens[0]}
    faults = [
        ("failed with exit code 3", {"exec": script("import sys; sys.exit(3)", SECRET)}, {}),
        (
            "was not found; get it here",
            {"exec": CAT | {"command": "absent", "installHint": "get it\nhere"}},
            {},
        ),
        ("cannot be run: Permission denied", {"exec": CAT | {"command": "./config"}}, {}),
        ("printed no valid ExecCredential", {"exec": printing(SECRET)}, {}),
        ("neither a token nor a certificate", {"exec": printing(answer())}, {}),
        ("did not answer as", {"exec": printing(answer(V1, token=SECRET))}, {}),
        (
            "has the apiVersion",
            {"exec": printing("", apiVersion="client.authentication.k8s.io/v1alpha1")},
            {},
        ),
        ("no valid interactiveMode", {"exec": printing(answer(V1, token=tokens[0]), apiVersion=V1)}, {}),
        ("needs a terminal", {"exec": printing(answer(token=tokens[0]), interactiveMode="Always")}, {}),
        (f"cannot read the tokenFile {tmp_path}/absent", {"tokenFile": "absent"}, {}),
        ("not one line", {"token": f"{SECRET}\n{SECRET}"}, {}),
        ("without `as`", token | {"as-groups": ["team"]}, {}),
        ("cannot use the client certificate", mismatched, {}),
        ("holds no PEM certificate", token, {"certificate-authority": "config"}),
        ("insecure-skip-tls-verify", token, {"insecure-skip-tls-verify": True}),
        ("is not a proxy's URL", token, {"proxy-url": f"ftp://me:{SECRET}@127.0.0.1"}),
    ]
    for cause, user, cluster in faults:
        path = user_file(user, **cluster)
        assert bare_ns.kubectl("auth", "whoami", env={"KUBECONFIG": path}, check=False).returncode, cause
        with pytest.raises(ConnectionSettingsError) as failure:
            connect(path)
        assert cause in str(failure.value) and SECRET not in str(failure.value)


def test_the_first_file_wins_and_each_path_starts_at_its_own_file(bare_ns, tmp_path, tokens, monkeypatch):
    write(tmp_path / "a" / "token", tokens[1])
    first = document({}, {"tokenFile": "token"}, namespace="shop") | {"clusters": None}
    cluster = {"server": bare_ns.sandbox.server, "certificate-authority": "ca.crt"}
    second = document(cluster, {"token": tokens[0]}, namespace="blog") | {"current-context": "other"}
    second["contexts"].append({"name": "other", "context": {"cluster": "only", "user": "only"}})
    files = [write(tmp_path / "empty", ""), write(tmp_path / "a" / "config", first), "", "absent"]
    listed = os.pathsep.join([*files, write(tmp_path / "b" / "config", second)])
    shutil.copy(bare_ns.sandbox.ca_file, tmp_path / "b")
    monkeypatch.setenv("KUBECONFIG", listed)

    assert as_rollkeeper(connect()) == as_kubectl(bare_ns, env={"KUBECONFIG": listed})
    assert as_rollkeeper(connect())["username"] == CONTROLLER
    namespace = bare_ns.kubectl(
        "config", "view", "--minify", "-o=jsonpath={..namespace}", env={"KUBECONFIG": listed}
    )
    assert connect().namespace == namespace.stdout == "shop"
    assert connect(context="other").namespace == "default"
    assert as_rollkeeper(connect(str(tmp_path / "b" / "config")))["username"] == "admin"


def test_in_a_pod_the_home_kubeconfig_wins_over_the_pods_account(bare_sandbox, tmp_path, tokens, monkeypatch):
    account = tmp_path / "account"
    write(account / "token", tokens[1])
    write(account / "namespace", "ci")
    shutil.copy(bare_sandbox.ca_file, account)
    monkeypatch.setattr(kubeconfig, "POD_ACCOUNT", account)
    for name in ("KUBECONFIG", "POD_NAMESPACE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(bare_sandbox.ports["apiserver"]))

    def chosen(**options):
        connection = connect(**options)
        return as_rollkeeper(connection)["username"], connection.namespace

    assert chosen() == chosen(command=True) == (CONTROLLER, "ci")
    home = tmp_path / ".kube" / "config"
    write(home, document(cluster_of(bare_sandbox), {"token": tokens[0]}, namespace="shop"))
    assert chosen() == chosen(command=True) == ("admin", "shop")
    write(home, document(cluster_of(bare_sandbox), {"token": tokens[0]}))
    assert (chosen(), chosen(command=True)) == (("admin", "default"), ("admin", "ci"))


def test_a_plugin_is_told_what_kubectl_tells_it(bare_ns, tmp_path, tokens, user_file):
    source = (
        "import os, sys; print(sys.argv[2]); "
        "print(os.environ['KUBERNETES_EXEC_INFO'].strip(), file=open(sys.argv[1], 'a'))"
    )
    plugin = script(source, str(tmp_path / "told"), answer(token=tokens[0]), provideClusterInfo=True)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}}
    path = user_file({"exec": plugin}, **{"tls-server-name": "localhost", "extensions": [extension]})
    assert as_kubectl(bare_ns, env={"KUBECONFIG": path}) == as_rollkeeper(connect(path))
    by_kubectl, by_us = map(json.loads, (tmp_path / "told").read_text().splitlines())
    assert by_us == by_kubectl and by_us["spec"]["cluster"]["config"] == {"audience": "shop"}


def test_a_plugin_may_prompt_on_a_terminal_and_its_failure_ends_the_command(bare_ns, tokens, user_file):
    source = (
        "import sys; print('Code?', file=sys.stderr); "
        "print(sys.argv[1]) if sys.stdin.readline() == '1234\\n' else sys.exit(4)"
    )
    path = user_file({"exec": script(source, answer(token=tokens[0]))})
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        keys.write(b"1234\n")
        argv = [sys.executable, "-m", "rollkeeper", "status", "--kubeconfig", path, "-n", bare_ns.name]
        result = subprocess.run(argv, stdin=stdin, capture_output=True, text=True, timeout=90)
    assert result.returncode == 0 and "Code?" in result.stderr

    # Piped input is for the command, so the plugin gets none of it.
    result = bare_ns.rollkeeper("status", env={"KUBECONFIG": path}, input="1234\n", check=False)
    assert result.returncode == 1 and result.stderr.startswith(f"Code?\nerror: cannot log in with {path}")
    assert "exit code 4" in result.stderr


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("kind", ["tokenFile", "certificate files", "plugin token", "plugin certificate"])
async def test_open_pools_follow_a_credential_that_rotates(bare_ns, tmp_path, user_file, kind):
    soon = (datetime.now(UTC) + timedelta(seconds=logins.EXPIRY_MARGIN_SECONDS / 2)).isoformat()

    def issue(name):
        pair, token = certificate(bare_ns.sandbox, name), bare_ns.as_account(name).client.token
        pair.write(tmp_path / "client")
        write(tmp_path / "token", token)
        issued = {"clientCertificateData": pair.certificate, "clientKeyData": pair.key}
        write(
            tmp_path / "answer",
            answer(V1, expirationTimestamp=soon, **({"token": token} if "token" in kind else issued)),
        )

    users = {
        "tokenFile": {"tokenFile": "token"},
        "certificate files": {"client-certificate": "client.crt", "client-key": "client.key"},
    }
    issue("first")
    connection = connect(user_file(users.get(kind) or {"exec": CAT | {"args": [str(tmp_path / "answer")]}}))
    watcher = BlockingPool(connection)
    async with Client(connection) as client:
        assert (await whoami(client))["username"].endswith("first") and 'first"' in as_watcher(watcher)
        issue("second")
        assert (await whoami(client))["username"].endswith("second") and 'second"' in as_watcher(watcher)


@pytest.mark.usefixtures("eager")
async def test_a_refused_token_is_renewed_and_never_gives_way_to_none(bare_ns, tmp_path, tokens, user_file):
    file, proxy = tmp_path / "answer", bare_ns.cluster.proxy()
    write(file, answer(V1, token="revoked"))
    connection = connect(user_file({"exec": CAT | {"args": [str(file)]}}, server=proxy.url))
    file.unlink()
    async with Client(connection) as client:
        with pytest.raises(Unavailable, match="Unauthorized"):
            await whoami(client)
        with pytest.raises(NoCredentials, match="exit code 1"):
            await whoami(client)
        with pytest.raises(NoCredentials, match="exit code 1"):
            as_watcher(connection)
        assert len(proxy.requests) == 1
        write(file, answer(V1, token="revoked too"))
        assert as_watcher(connection) == "Unauthorized"
        write(file, answer(V1, token=tokens[0]))
        assert (await whoami(client))["username"] == "admin"


@pytest.mark.usefixtures("eager")
async def test_a_slow_plugin_holds_up_neither_the_loop_nor_a_deadline(bare_ns, tmp_path, tokens, user_file):
    file, proxy = tmp_path / "answer", bare_ns.cluster.proxy()
    write(file, answer(V1, token=tokens[0], expirationTimestamp="2000-01-01T00:00:00Z"))
    connection = connect(user_file({"exec": CAT | {"args": [str(file)]}}, server=proxy.url))
    # The plugin now hangs until the loop itself writes the one answer that all requests must share.
    file.unlink()
    os.mkfifo(file)
    async with Client(connection) as client:
        waiting = asyncio.gather(*(whoami(client) for _ in range(5)))
        with pytest.raises(NoCredentials, match="not renewed in time"):
            await whoami(client.fenced(lambda: 0.05))
        await asyncio.to_thread(write, file, answer(V1, token=tokens[1]))
        assert [user["username"] for user in await waiting] == [CONTROLLER] * 5
    assert len(proxy.requests) == 5


def test_the_librarys_own_client_can_use_a_connections_configuration(bare_sandbox, tokens, user_file):
    pair = certificate(bare_sandbox, "carol")
    data = {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}
    for name, user in (("admin", {"token": tokens[0]}), ("carol", data)):
        with library.ApiClient(connect(user_file(user)).configuration) as api:
            review = library.AuthenticationV1Api(api).create_self_subject_review(
                library.V1SelfSubjectReview()
            )
        assert review.status.user_info.username == name


def test_the_gateway_refuses_a_kubeconfig_that_impersonates(bare_ns, tokens, user_file):
    path = user_file({"token": tokens[0], "as": "dave"})
    addresses = ("--listen-address=127.0.0.1:0", "--metrics-address=127.0.0.1:0")
    result = bare_ns.rollkeeper("gateway", "--kubeconfig", path, *addresses, check=False)
    assert result.returncode == 1 and "cannot use a kubeconfig with `as`" in result.stderr
