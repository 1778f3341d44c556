"""Projects, and a whole pipeline, as users with no more rights than they are given."""

import json
import shutil
import uuid

from controller.gateway.project import rules
from tests.e2e.harness import ApiError, eventually, image_of, pages, require
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.oc import Shell, rolled
from tests.unit import corpus

NAMESPACES = "/api/v1/namespaces"
PROJECTS = "/apis/project.openshift.io/v1/projects"
MERGE = {"content_type": "application/merge-patch+json"}


def fresh_name():
    return f"p-{uuid.uuid4().hex[:10]}"


def user(ns, name, *, provisioner=False):
    """An account with no role in any namespace."""
    account = ns.as_account(name)
    if provisioner:
        subject = f"--serviceaccount={ns.name}:{name}"
        ns.kubectl("create", "clusterrolebinding", fresh_name(), "--clusterrole=self-provisioner", subject)
        eventually(
            lambda: status_of(account, "GET", PROJECTS.replace("projects", "projectrequests")), equals=200
        )
    return account


def status_of(account, method, path, body=None, **options):
    try:
        account.client.request(method, path, body, **options)
    except ApiError as error:
        return error.status
    return 200


def listed(account, **params):
    return [
        item["metadata"]["name"] for item in account.client.request("GET", PROJECTS, params=params)["items"]
    ]


def watched(ns, name):
    """A namespace that is yet to be made, under the checks and the clean-up of the others."""
    version = ns.client.request("GET", f"{NAMESPACES}?limit=1")["metadata"]["resourceVersion"]
    ns.cluster.namespaces.append(Namespace(ns.cluster, name, int(version)))
    return ns.cluster.namespaces[-1]


def test_the_documented_pipeline_runs_from_its_first_line(ns):
    template = corpus.DIRECTORY / "sclorg_postgresql-container" / "postgresql-persistent-template.json"
    require(template.exists(), "the manifest corpus")
    directory, job = ns.cluster.directory, user(ns, "job", provisioner=True)
    shutil.copy(template, directory / "app.yaml")
    shutil.copy(ns.sandbox.ca_file, directory / "ca.crt")
    built = ns.push("build:latest", labels={"org.opencontainers.image.version": "16.4"})
    ns.crane("pull", "--format=oci", built.reference, directory / "app.tar")
    dev, prod = watched(ns, fresh_name()), watched(ns, fresh_name())
    env = {"SERVER": ns.sandbox.server, "TOKEN": job.client.token, "KUBECONFIG": str(directory / "new-login")}
    env |= {"DEV": dev.name, "PROD": prod.name, "APP": "postgresql", "TAG": "10-el8"}

    ran = job.shell(pages.blocks("platform", "A pipeline")[0], env=env)

    assert "You don't have any projects. You can try to create a new project" in ran.stdout
    assert ran.stdout.count('"postgresql-1" successfully rolled out') == 2
    for project in (dev, prod):
        assert project.get("dc", "postgresql")["status"]["availableReplicas"] == 1
        assert image_of(rolled(project, 1, "postgresql")).endswith(f"/{dev.name}/postgresql@{built.digest}")
    assert "16.4" in job.shell(f"oc describe istag postgresql:10-el8 -n {prod.name}", env=env).stdout
    again = job.shell('oc login "$SERVER" --token="$TOKEN"; oc projects -q', env=env).stdout
    assert again.split()[-2:] == sorted([dev.name, prod.name])


def test_nobody_sees_makes_changes_or_deletes_a_project_beyond_their_rights(ns):
    owner, guest, name = user(ns, "owner", provisioner=True), user(ns, "guest"), fresh_name()
    oc, as_guest, path = Shell(owner), Shell(guest), f"{PROJECTS}/{name}"
    assert "self-provisioner" in as_guest(f"new-project {name}", fails=True)
    for reserved in ("default", "kube-mine", "openshift-mine", "rollkeeper-system"):
        assert "reserved name" in oc(f"new-project {reserved}", fails=True)
    assert "lower-case" in oc("new-project Shop", fails=True)
    assert "already exists" in oc(f"new-project {ns.name}", fails=True)
    assert status_of(owner, "POST", PROJECTS, {"metadata": {"name": name}}) == 403

    oc(f"new-project {name} --display-name 'The shop' --skip-config-write")
    assert oc.table("get projects") == [
        ["NAME", "DISPLAY", "NAME", "STATUS"],
        [name, "The", "shop", "Active"],
    ]
    made = ns.client.request("GET", f"{NAMESPACES}/{name}")["metadata"]
    assert made["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"
    assert rules.AWAITS_ADMIN not in made["annotations"]
    assert oc(f"get sa deployer -n {name} -o name").strip() == "serviceaccount/deployer"

    describe = {"metadata": {"annotations": {rules.DESCRIPTION: "mine"}}}

    def attempts():
        return [
            status_of(guest, "GET", path),
            status_of(guest, "PATCH", path, describe, **MERGE),
            status_of(guest, "DELETE", path),
        ]

    assert attempts() == [403, 403, 403]
    assert status_of(guest, "GET", f"{PROJECTS}/{fresh_name()}") == 403, "absent looks like forbidden"
    assert listed(guest) == listed(guest, fieldSelector=f"metadata.name={name}") == []

    # A binding is not enough: its role must let the user see the namespace.
    subject = f"system:serviceaccount:{ns.name}:guest"
    oc(f"policy add-role-to-user system:image-builder {subject} -n {name}")
    assert listed(guest) == []
    oc(f"policy add-role-to-group edit system:serviceaccounts:{ns.name} -n {name}")
    eventually(lambda: listed(guest), equals=[name])
    assert listed(guest, labelSelector="team=other") == []
    assert attempts() == [200, 403, 403]
    oc(f"policy remove-role-from-group edit system:serviceaccounts:{ns.name} -n {name}")
    eventually(lambda: listed(guest), equals=[])

    oc(f"annotate project {name} {rules.DESCRIPTION}=ours --overwrite")
    loosen = f"label project {name} pod-security.kubernetes.io/enforce=privileged --overwrite"
    assert "cluster administrator" in oc(loosen, fails=True)
    Shell(ns)(f"label project {name} team=shop")
    assert listed(owner, labelSelector="team=shop") == [name]
    assert {name, ns.name, "kube-system"} <= set(listed(ns))

    oc(f"delete project {name} --dry-run=server")
    assert ns.client.request("GET", path)["status"]["phase"] == "Active"
    oc(f"delete project {name}")
    assert status_of(ns, "GET", path) == 404, "the command has waited, though its user's role went first"


def test_an_admin_of_a_reserved_namespace_cannot_delete_it(ns):
    reserved = ns.cluster.namespace(f"openshift-{fresh_name()}")
    admin = reserved.as_account("admin", cluster_role="admin")
    assert "reserved" in Shell(admin)(f"delete project {reserved.name}", fails=True)


def test_an_administrator_makes_a_project_for_someone_else(ns):
    guest, name = user(ns, "guest"), fresh_name()
    Shell(ns)(f"adm new-project {name} --admin=system:serviceaccount:{ns.name}:guest")
    eventually(lambda: listed(guest), equals=[name])


def test_only_its_requester_can_finish_a_request_that_was_cut_short(ns):
    first, second = (user(ns, name, provisioner=True) for name in ("first", "second"))
    name, requester = fresh_name(), f"system:serviceaccount:{ns.name}:first"
    annotations = dict.fromkeys((rules.REQUESTER, rules.AWAITS_ADMIN), requester)
    ns.client.request("POST", NAMESPACES, {"metadata": {"name": name, "annotations": annotations}})
    request = f"new-project {name} --skip-config-write"
    assert "already exists" in Shell(second)(request, fails=True)
    Shell(first)(request)
    eventually(lambda: listed(first), equals=[name])

    ns.kubectl("delete", "rolebinding", "admin", "-n", name)
    assert "already exists" in Shell(first)(request, fails=True), "a requester who was removed stays out"


def test_a_watch_reports_the_projects_that_a_user_gains_and_loses(ns):
    guest, hidden, shared = user(ns, "guest"), ns.cluster.namespace(), ns.cluster.namespace()
    watch = guest.oc("get", "--raw", f"{PROJECTS}?watch=true", background=True)

    def next_event():
        event = json.loads(watch.stdout.readline())
        return event["type"], event["object"]["metadata"]["name"]

    hidden.grant("guest", cluster_role="system:image-puller", account_namespace=ns.name)
    binding = shared.grant("guest", cluster_role="registry-viewer", account_namespace=ns.name)
    assert next_event() == ("ADDED", shared.name)
    shared.delete("rolebinding", binding["metadata"]["name"])
    assert next_event() == ("DELETED", shared.name)


def test_a_review_about_someone_else_takes_the_right_to_ask(ns):
    viewer = ns.as_account("viewer", cluster_role="view")
    path = "/apis/authorization.openshift.io/v1/subjectaccessreviews"
    question = {
        "namespace": ns.name,
        "resourceAPIGroup": "apps.openshift.io",
        "resource": "deploymentconfigs",
    }
    answers = [
        viewer.client.request("POST", path, question | {"verb": v})["allowed"] for v in ("get", "delete")
    ]
    assert answers == [True, False]
    about_viewer = question | {"verb": "get", "user": f"system:serviceaccount:{ns.name}:viewer"}
    assert ns.client.request("POST", path, about_viewer)["allowed"]
    assert status_of(viewer, "POST", path, about_viewer) == 403


def test_an_admin_can_bind_the_roles_that_scripts_name(ns):
    oc = Shell(ns.as_account("admin", cluster_role="admin"))
    roles = [
        "system:image-builder",
        "system:image-pusher",
        "registry-viewer",
        "registry-editor",
        "registry-admin",
    ]
    for role in roles:
        oc(f"policy add-role-to-user {role} someone")
    assert set(roles) < {binding["roleRef"]["name"] for binding in ns.list("rolebinding")}
