"""The Route API with the real `oc`, and the Ingresses that the sandbox's controller makes of it."""

import json
import sys

import pytest

from apis import names
from tests.e2e.harness import ApiError, container, dc, eventually, pages, pki
from tests.e2e.harness.oc import Shell
from tests.e2e.harness.routes import backend, own_certificate, route, tls_secret, wait_verdict

ALLOW_LIST = {"haproxy.router.openshift.io/ip_allowlist": "192.0.2.0/24"}
EDIT_ROUTES = {"apiGroups": ["route.openshift.io"], "resources": ["routes"], "verbs": ["*"]}


def served(ns):
    """Each Ingress's host and path, and its Service and port."""
    return {
        rule["host"] + path["path"]: (
            path["backend"]["service"]["name"],
            path["backend"]["service"]["port"]["number"],
        )
        for ingress in ns.list("ingress")
        for rule in ingress["spec"]["rules"]
        for path in rule["http"]["paths"]
    }


def refusal(call, *args):
    with pytest.raises(ApiError) as caught:
        call(*args)
    return str(caught.value)


def test_oc_exposes_changes_and_shows_a_route(ns):
    oc = Shell(ns.as_account("dev", cluster_role="edit"))
    for name in ("web", "next"):
        ns.create(backend(name))
    host = oc.json("expose service web")["spec"]["host"]
    assert host == f"web-{ns.name}.apps.sandbox.test"
    oc(
        "create route edge safe --service=web --path=/a --insecure-policy=Redirect --hostname",
        f"{ns.name}.test",
    )
    oc("create route passthrough through --service=web")
    wait_verdict(ns)
    wait_verdict(ns, "safe")
    assert "an Ingress cannot do passthrough" in wait_verdict(ns, "through", "TLSUnsupported")
    assert served(ns) == {f"{host}/": ("web", 80), f"{ns.name}.test/a": ("web", 80)}

    oc("set route-backends web web=1 next=3")
    assert "Service/next gets every request" in wait_verdict(ns, "web", "WithWarnings")
    assert served(ns)[f"{host}/"] == ("next", 80)
    assert oc.table("get route") == [
        ["NAME", "HOST/PORT", "PATH", "SERVICES", "PORT", "TERMINATION", "WILDCARD"],
        ["safe", f"{ns.name}.test", "/a", "web", "main", "edge/Redirect", "None"],
        ["through", "TLSUnsupported", "web", "main", "passthrough", "None"],
        ["web", host, "web(25%),next(75%)", "main", "None"],
    ]
    assert oc("get route -o name --field-selector=spec.path=/a").split() == ["route.route.openshift.io/safe"]
    assert "exposed on router rollkeeper" in oc("describe route web")
    assert "an Ingress cannot do passthrough" in oc("describe route through")
    assert f"https://{ns.name}.test (redirects)" in oc("status")
    eventually(lambda: ns.events("through", reason="TLSUnsupported"))

    oc("delete all --all")
    eventually(lambda: served(ns), equals={})


@pytest.mark.parametrize("how", ["apply", "apply --server-side", "replace"])
def test_a_manifest_with_a_blank_host_keeps_the_generated_one(ns, how):
    oc = Shell(ns.as_account("dev", cluster_role="edit"))
    manifest = route(
        "my.web", host="", to={"kind": "", "name": "web", "weight": None}, tls={"termination": "Edge"}
    )
    oc(f"{how.replace('replace', 'create')} -f -", input=manifest)
    manifest["spec"]["path"] = "/new"
    oc(f"{how} -f -", input=manifest)
    stored = ns.get("route", "my.web")
    assert stored["spec"] == {
        "host": f"my-web-{ns.name}.apps.sandbox.test",
        "path": "/new",
        "to": {"kind": "Service", "name": "web", "weight": 100},
        "tls": {"termination": "edge"},
        "wildcardPolicy": "None",
    }
    assert stored["metadata"]["annotations"]["openshift.io/host.generated"] == "true"
    manifest["spec"]["path"] = "new"
    assert "spec.path: does not start with '/'" in oc(f"{how} -f -", input=manifest, fails=True)


def test_a_chart_with_a_route_installs_and_upgrades(ns, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "web", "version": "1.0.0"}))
    objects = (backend(), route(host="", path="{{ .Values.path }}"))
    (tmp_path / "templates" / "web.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    for path in ("/a", "/b"):
        ns.run("helm", "upgrade", "--install", "web", tmp_path, "--wait", f"--set=path={path}")
        eventually(lambda: list(served(ns)), equals=[f"web-{ns.name}.apps.sandbox.test{path}"])


def test_the_documented_way_from_a_route_to_a_url(ns):
    (script,) = pages.blocks("routes", "From a Route to a URL", "sh")
    assert f"://shop-{ns.name}.apps.sandbox.test" in ns.shell(script, cwd=pages.DOCS.parent).stdout


def test_a_generated_name_gives_the_host_and_one_that_is_too_long_is_refused(ns):
    made = ns.v1.create(route() | {"metadata": {"generateName": "web-"}})
    assert made["spec"]["host"] == f"{made['metadata']['name']}-{ns.name}.apps.sandbox.test"
    assert "shorten the Route's name, or set a host" in refusal(ns.v1.create, route("w" * 60))
    assert "host" not in ns.v1.create(route("part", subdomain=ns.name))["spec"]
    eventually(
        lambda: ns.get("route", "part")["status"]["ingress"][0]["host"], equals=f"{ns.name}.apps.sandbox.test"
    )


@pytest.mark.parametrize("version", ["v1", "direct"])
def test_hosts_and_certificates_need_their_rights_with_or_without_the_gateway(ns, version):
    plain, editor = ns.as_account("plain", rules=[EDIT_ROUTES]), ns.as_account("dev", cluster_role="edit")
    plain.version = editor.version = version
    tls, host = own_certificate(pki.issue("shop.test")), f"{ns.name}.test"
    plain.create(route())
    for spec in (
        {"host": host},
        {"subdomain": "a"},
        {"tls": tls},
        {"host": f"other-{ns.name}.elsewhere.test"},
    ):
        assert "the right to create routes/custom-host" in refusal(plain.create, route("other", **spec))
    assert "PRIVATE" not in refusal(plain.patch, "route", "web", {"spec": {"tls": tls}})

    editor.create(route("own", host=host, tls=tls))
    moved = {"spec": {"host": f"new.{host}"}}
    assert "the right to update routes/custom-host" in refusal(editor.patch, "route", "own", moved)
    plain.patch("route", "own", {"spec": {"path": "/a"}})
    plain.patch("route", "own", {"spec": {"tls": None}})
    ns.patch("route", "own", moved)
    assert "routes/status" in refusal(
        lambda: editor.patch("route", "own", {"status": {}}, subresource="status")
    )

    ns.grant("plain", rules=[EDIT_ROUTES | {"resources": ["routes/custom-host"]}])
    external = route("external", tls={"externalCertificate": {"name": "theirs"}})
    assert "using a Secret needs the right to get it" in refusal(plain.create, external)
    editor.create(external)


def test_a_host_belongs_to_one_namespace_until_its_last_route_goes(cluster):
    oldest, first, second, third = spaces = [cluster.namespace() for _ in range(4)]
    host = f"{first.name}.test"
    for ns in spaces:
        ns.create(backend())
    oldest.create(route())
    first.create(route(host=host))
    second.create(route(host=host, path="/deeper"))
    third.create(route(host=host))
    first.create(route("api", host=host, path="/api"))
    first.create(route("twin", host=host, path="/api/"))
    for ns in (second, third):
        assert first.name not in wait_verdict(ns, reason="HostAlreadyClaimed").replace(host, "")
    assert "Route/api already holds" in wait_verdict(first, "twin", "HostAlreadyClaimed")

    # On OpenShift, this older Route would take the host, and so would the next in line below.
    oldest.patch("route", "web", {"spec": {"host": host}})
    wait_verdict(oldest, reason="HostAlreadyClaimed")
    eventually(lambda: served(oldest), equals={})
    oldest.delete("route", "web")
    first.delete("route", "web")
    eventually(lambda: list(served(first)), equals=[f"{host}/api"])
    first.delete("route", "api")
    wait_verdict(first, "twin")
    assert served(second) == served(third) == {}

    first.delete("route", "twin")
    wait_verdict(second)
    assert [list(served(ns)) for ns in (first, second, third)] == [[], [f"{host}/deeper"], []]
    wait_verdict(third, reason="HostAlreadyClaimed")


def test_an_allow_list_closes_its_path_and_whatever_would_serve_it(ns):
    host = f"{ns.name}.test"
    ns.create(backend())
    for name, path in (("web", ""), ("docs", "/docs"), ("admin", "/admin")):
        ns.v1.create(route(name, host=host, path=path))
    eventually(lambda: len(served(ns)), equals=3)
    ((key, value),) = ALLOW_LIST.items()
    assert f"can enforce {key}" in ns.oc("annotate", "route", "admin", f"{key}={value}").stderr
    wait_verdict(ns, "admin", "AllowListUnsupported")
    assert "would let anyone reach /admin" in wait_verdict(ns, "web", "BypassesAllowList")
    assert list(served(ns)) == [f"{host}/docs"]
    assert ns.cluster.metrics().total("rollkeeper_route_refused", namespace=ns.name) == 2

    ns.annotate("route", "admin", {key: None})
    eventually(lambda: len(served(ns)), equals=3)


def test_the_ingress_follows_the_service_and_is_put_back(ns):
    host = ns.v1.create(route(port={"targetPort": 8080}))["spec"]["host"]
    assert "Service/web does not exist" in wait_verdict(ns, reason="WithWarnings")
    ns.create(backend(port=8080, target="http"))
    eventually(
        lambda: "has no port with the name or the targetPort 8080" in wait_verdict(ns, reason="WithWarnings")
    )
    assert served(ns) == {}
    # Only a pod knows the number behind the name.
    ns.create(
        dc(containers=[container(image=ns.push().reference, ports=[{"name": "http", "containerPort": 8080}])])
    )
    wait_verdict(ns)
    ns.patch("service", "web", {"spec": {"ports": [{"port": 81, "targetPort": 8080}]}})
    wanted = {f"{host}/": ("web", 81)}
    eventually(lambda: served(ns), equals=wanted)

    ns.patch("ingress", "web", [{"op": "replace", "path": "/spec/rules/0/host", "value": f"{ns.name}.test"}])
    eventually(lambda: served(ns), equals=wanted)
    ns.delete("ingress", "web")
    eventually(lambda: served(ns), equals=wanted)

    ns.v1.patch("route", "web", {"spec": {"tls": {"termination": "edge"}}})
    eventually(
        lambda: ns.get("ingress", "web")["metadata"]["annotations"]["kubernetes.io/ingress.allow-http"]
    )
    ns.v1.patch("route", "web", {"spec": {"tls": None}})
    eventually(lambda: list(ns.get("ingress", "web")["metadata"]["annotations"]), equals=[names.ROUTE_HOST])
    assert "tls" not in ns.get("ingress", "web")["spec"]


def test_certificates_become_secrets_and_no_key_shows_anywhere(ns):
    host = f"{ns.name}.test"
    first, second = pki.issue(host), pki.issue(host)
    ns.create(backend())
    ns.v1.create(route(host=host, tls=own_certificate(first)))
    wait_verdict(ns)
    assert ns.get("ingress", "web")["spec"]["tls"] == [{"hosts": [host], "secretName": "web-route-tls"}]
    before = ns.get("secret", "web-route-tls")["data"]
    ns.v1.patch("route", "web", {"spec": {"tls": own_certificate(second)}})
    eventually(lambda: ns.get("secret", "web-route-tls")["data"]["tls.key"] != before["tls.key"])

    # The gateway keeps a Route in service from a bad certificate. Past it, the Route fails closed.
    mismatch = {"spec": {"tls": {"key": first.key}}}
    kept = refusal(ns.v1.patch, "route", "web", mismatch)
    assert "stays as it was" in kept
    ns.patch("route", "web", mismatch)
    assert "is not the key of the first certificate" in wait_verdict(ns, reason="ExtendedValidationFailed")
    assert served(ns) == {} and not ns.list("secret")
    said = refusal(ns.v1.create, route("bad", tls=own_certificate(first, termination="passthrough")))

    ns.create(tls_secret("theirs", first))
    for name, reason in (("theirs", ""), ("missing", "ExtendedValidationFailed")):
        tls = {"certificate": None, "key": None, "externalCertificate": {"name": name}}
        ns.v1.patch("route", "web", {"spec": {"tls": tls}})
        wait_verdict(ns, reason=reason)
        assert [each["spec"]["tls"][0]["secretName"] for each in ns.list("ingress")] == [name] * (not reason)
    assert ns.find("secret", "theirs")

    logs = [ns.sandbox.process(name).log_file.read_text() for name in ("controller", "gateway")]
    seen = "".join([said, kept, *logs, str(ns.events()), str(ns.get("route", "web")["status"])])
    assert not [line for pair in (first, second) for line in pair.key.splitlines()[1:-1] if line in seen]


def test_what_cannot_be_made_is_not_half_made_and_nothing_of_anothers_is_taken(ns):
    ns.create(backend())
    theirs = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    ns.create(
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}, "spec": theirs}
    )
    ns.v1.create(route(tls=own_certificate(pki.issue("shop.test"))))
    assert "Ingress/web exists and is not this Route's" in wait_verdict(ns, reason="NotAccepted")
    assert ns.get("ingress", "web")["spec"] == theirs and not ns.list("secret")

    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}}
    ns.create(quota | {"spec": {"hard": {"count/ingresses.networking.k8s.io": "0"}}})
    eventually(lambda: ns.get("quota", "none")["status"]["used"])
    ns.v1.create(route("more"))
    assert "exceeded quota" in wait_verdict(ns, "more", "NotAccepted")

    # Nothing has validated this one.
    ns.create(route("raw", host="Not A Host", path="x"))
    assert "is not a DNS name" in wait_verdict(ns, "raw", "InvalidHost")
    ns.v1.patch("route", "raw", {"metadata": {"labels": {"still": "editable"}}})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--route-domain=apps.test --namespaces=shop", "only a controller that sees every namespace"),
        ("--route-domain=apps.test --route-gateway=public", "write NAMESPACE/NAME"),
    ],
)
def test_settings_that_cannot_work_stop_the_start(cluster, flags, message):
    result = cluster.run(sys.executable, "-m", "rollkeeper", "run", *flags.split(), check=False)
    assert result.returncode == 1 and message in result.stderr
