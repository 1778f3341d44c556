"""Images' ports and labels on tags and imports, and who gets to read them."""

from tests.e2e.harness import eventually, image_of, stream
from tests.e2e.harness.oc import Shell, rolled
from tests.e2e.images.registries import docker_tag

ISTAG = ("image.openshift.io/v1", "ImageStreamTag")
SECRET_LABEL = {"build": "not-for-strangers"}


def test_new_app_finds_the_ports_of_a_stream_and_of_an_image(ns):
    oc = Shell(ns.as_account("editor", cluster_role="edit"))
    ns.create(stream())
    image = ns.push(ports=[8080], labels={"team": "shop"}, output="hello")
    ns.wait_tag("web:latest", image)
    described = oc("describe istag/web:latest")
    assert all(
        fact in described for fact in ("8080/tcp", "team=shop", "SANDBOX_OUTPUT=hello", "amd64", "1 layers")
    )
    oc("new-app --image-stream web --as-deployment-config")
    assert image_of(rolled(ns, 1)) == image.reference
    assert [port["port"] for port in ns.get("service", "web")["spec"]["ports"]] == [8080]

    single = ns.push("vendor:one", ports=[9090])
    index = single.tagged.replace(":one", ":all")
    digest = ns.crane("index", "append", "-m", single.reference, "-t", index).stdout.strip().partition("@")[2]
    oc(f"new-app --image {index} --name api")
    assert [port["port"] for port in ns.get("service", "api")["spec"]["ports"]] == [9090]
    eventually(lambda: image_of(ns.get("deployment", "api")).partition("@")[2], equals=digest)
    assert "linux/amd64" in oc("describe istag/api:all")


def test_a_dry_run_of_an_import_stores_nothing(ns):
    oc, image = Shell(ns), ns.push("vendor:1", ports=[5432])
    repository, second = image.tagged.removesuffix(":1"), ns.push("vendor:2")
    said = oc(f"import-image db:1 --from={image.tagged} --confirm --dry-run")
    assert image.digest in said and "5432/tcp" in said
    said = oc(f"import-image db --from={repository} --all --confirm --dry-run")
    assert image.digest in said and second.digest in said
    assert "does not exist" in oc(f"import-image db --from={repository}:3 --confirm --dry-run", fails=True)
    closed = "import-image db --from=registry.example.com/db --confirm --dry-run"
    assert "--allowed-registries" in oc(closed, fails=True)
    no_docker = {"DOCKER_HOST": f"unix://{ns.cluster.directory}/absent.sock"}
    hidden = ns.oc("new-app", "--image=registry.example.com/db", env=no_docker, check=False)
    assert hidden.returncode and "--allowed-registries" in hidden.stderr
    assert ns.list("is") == []
    assert "5432/tcp" in oc(f"import-image db:1 --from={image.tagged} --confirm")


def test_nobody_reads_an_images_metadata_beyond_their_rights(ns):
    owner = ns.cluster.namespace()
    image = owner.push("app:prod", labels=SECRET_LABEL)
    owner.create(stream("app"))
    owner.wait_tag("app:prod", image)
    assert SECRET_LABEL["build"] in Shell(owner)("describe istag/app:prod"), "and so it is in the cache"

    # A digest is recorded on trust, so a stranger can get that far.
    ns.create(stream("mine", tags=[docker_tag("stolen", image.reference)]))
    ns.wait_tag("mine:stolen", image)
    stranger, both = (ns.as_account(name, cluster_role="edit") for name in ("stranger", "both"))
    ways = [
        ("get", "istag/mine:stolen", "-o", "json"),
        ("get", f"isimage/mine@{image.digest}", "-o", "json"),
        ("import-image", "mine:stolen"),
        ("import-image", "mine:dry", f"--from={image.reference}", "--dry-run"),
    ]
    for way in ways:
        ran = stranger.oc(*way, check=False)
        assert SECRET_LABEL["build"] not in ran.stdout and "system:image-puller" in ran.stderr, way
    assert "Forbidden" in stranger.oc("get", "istag/app:prod", "-n", owner.name, check=False).stderr

    def labels(account):
        return account.v1.get(ISTAG, "mine:stolen")["image"]["dockerImageMetadata"]["Config"].get("Labels")

    owner.grant("both", cluster_role="system:image-puller", account_namespace=ns.name)
    assert (labels(both), labels(stranger)) == (SECRET_LABEL, None)
    owner.grant("default", cluster_role="system:image-puller", account_namespace=ns.name)
    eventually(lambda: labels(stranger), equals=SECRET_LABEL)
