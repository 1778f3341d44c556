"""Which settings are chosen. tests/e2e/test_kubeconfigs.py compares their effect with kubectl's."""

import json

import pytest

from controller.kube import kubeconfig
from controller.kube.connection import connect
from controller.kube.errors import ConnectionSettingsError
from tests.e2e.harness.kubeconfigs import document, write

SERVER, SECRET = {"server": "https://file.invalid"}, "hunter2"
SOUND = document(SERVER, {"token": SECRET})
ONLY_NAMESPACE = {"current-context": "c", "contexts": [{"name": "c", "context": {"namespace": "shop"}}]}


@pytest.fixture
def pod(tmp_path, monkeypatch):
    write(tmp_path / "account" / "token", "token")
    monkeypatch.setattr(kubeconfig, "POD_ACCOUNT", tmp_path / "account")
    monkeypatch.setenv("HOME", str(tmp_path))
    return {"KUBERNETES_SERVICE_HOST": "fd00::1", "KUBERNETES_SERVICE_PORT": "443"}


@pytest.mark.parametrize(
    ("home", "server", "namespace"),
    [
        pytest.param(None, "https://[fd00::1]:443", "", id="no file"),
        pytest.param("", "https://[fd00::1]:443", "", id="an empty file"),
        pytest.param(ONLY_NAMESPACE, "https://[fd00::1]:443", "shop", id="only a namespace"),
        pytest.param(SOUND, SERVER["server"], "", id="a cluster"),
    ],
)
def test_the_pods_account_serves_only_when_the_home_file_chooses_no_cluster(
    tmp_path, pod, home, server, namespace
):
    if home is not None:
        write(tmp_path / ".kube" / "config", home)
    choice = kubeconfig.choose(environ=pod)
    assert (choice.cluster.server, choice.namespace) == (server, namespace)


@pytest.mark.parametrize(
    ("path", "context", "variable"), [("typo", "", ""), ("", "typo", ""), ("", "", "typo")]
)
def test_a_mistyped_name_never_leads_to_the_pods_own_cluster(pod, path, context, variable):
    with pytest.raises(ConnectionSettingsError, match="no such file"):
        kubeconfig.choose(path, context, pod | {"KUBECONFIG": variable})


def user(**fields):
    return document(SERVER, {name.replace("_", "-"): value for name, value in fields.items()})


FAULTS = {
    "line 2: not valid YAML": f"users:\n\t- token: {SECRET}",
    "not a valid kubeconfig": SECRET,
    "no current-context": SOUND | {"current-context": ""},
    "no context 'gone'": SOUND | {"current-context": "gone"},
    "no cluster 'only'": SOUND | {"clusters": 7},
    "no user 'only'": SOUND | {"users": None},
    "two of its users": SOUND | {"users": SOUND["users"] * 2},
    "Expected `str`, got `array` - at `$.token`": user(token=[SECRET]),
    "one that is no URL": document({"server": "api.invalid:6443"}, {}),
    "a login in its server's URL": document({"server": f"https://me:{SECRET}@api.invalid"}, {}),
    "both certificate-authority and": document(
        SERVER | {"certificate-authority": "a", "certificate-authority-data": "b"}, {}
    ),
    "both as a file and as data": user(client_key="a", client_key_data=SECRET),
    "without a key": user(client_certificate="a"),
    "client-key-data is not base64": user(client_certificate_data="YQ==", client_key_data=f"{SECRET}!"),
    "both a token and a password": user(token=SECRET, username="me"),
    "both exec and auth-provider": user(exec={}, auth_provider={"name": "oidc"}),
    "a control character": user(**{"as": "a\nb"}),
    "auth-provider 'azure' gave no token": user(
        auth_provider={"name": "azure", "config": {"access-token": SECRET}}
    ),
}


@pytest.mark.parametrize(("cause", "content"), FAULTS.items(), ids=FAULTS)
def test_a_fault_is_named_with_its_file_and_without_a_secret(tmp_path, cause, content):
    with pytest.raises(ConnectionSettingsError) as failure:
        connect(path := write(tmp_path / "config", content))
    assert cause in str(failure.value) and path in str(failure.value) and SECRET not in str(failure.value)


def test_a_file_from_powershell_is_read(tmp_path):
    (tmp_path / "config").write_text(json.dumps(SOUND), "utf-16")
    assert connect(str(tmp_path / "config")).auth_headers() == {"Authorization": f"Bearer {SECRET}"}


@pytest.mark.parametrize(
    ("server", "fields", "sent"),
    [
        ("https://api.invalid", {"username": "me", "password": "pw"}, "Basic bWU6cHc="),
        (
            "https://api.invalid",
            {"auth-provider": {"name": "oidc", "config": {"id-token": "e30.e30.x"}}},
            "Bearer e30.e30.x",
        ),
        ("https://api.invalid", {}, None),
        ("http://127.0.0.1:8001", {"token": "t"}, "Bearer t"),
        ("http://api.invalid", {"token": "t"}, None),
    ],
)
def test_what_is_sent(tmp_path, server, fields, sent):
    connection = connect(write(tmp_path / "config", document({"server": server}, fields)))
    assert connection.auth_headers().get("Authorization") == sent


def test_a_proxy_that_cannot_be_used_is_named_by_its_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"socks4://me:{SECRET}@proxy.invalid")
    monkeypatch.setenv("NO_PROXY", "other.invalid")
    with pytest.raises(ConnectionSettingsError, match=r"^HTTPS_PROXY is not a proxy's URL") as failure:
        connect(write(tmp_path / "config", SOUND))
    assert SECRET not in str(failure.value)
