"""docs/pipelines.md, run as the account that it sets up."""

from tests.e2e.harness import eventually, image_of, pages

POLICY = ("rollkeeper.io/v1", "RolloutPolicy")


class Pipeline:
    def __init__(self, ns):
        self.ns = ns
        self.env = {"NAMESPACE": ns.name}
        for heading in ("The application", "The job's account"):
            ns.shell(pages.blocks("pipelines", heading)[0], env=self.env)
        for stage in ("staging", "prod"):
            ns.patch(POLICY, f"web-{stage}", {"spec": {"probationSeconds": 1}})
        self.account = ns.as_account("pipeline")
        eventually(lambda: self.may("get dc/web-prod"))

    def may(self, action):
        return self.account.kubectl("auth", "can-i", *action.split(), check=False).returncode == 0

    def grant(self, heading, action):
        assert not self.may(action)
        self.ns.shell(pages.blocks("pipelines", heading)[0], env=self.env)
        eventually(lambda: self.may(action))

    def build(self, **options):
        """Leaves a new image in app.tar, and returns the name that it will have once pushed."""
        image = self.ns.push("build:latest", **options)
        self.ns.crane("pull", "--format=oci", image.reference, self.ns.cluster.directory / image.digest[7:])
        self.ns.shell(f"ln -sfn {image.digest[7:]} app.tar")
        return image.reference.replace("/build@", "/web@")

    def run(self, *headings, image="", check=True):
        script = "".join(pages.blocks("pipelines", heading)[-1] for heading in headings)
        return self.account.shell(script, env=self.env | {"IMAGE": image}, check=check)

    def serving(self, stage):
        """With no wait: the job has said that it is done."""
        revisions = self.ns.revisions(f"web-{stage}")
        return [image_of(rc) for rc in revisions if rc["status"].get("availableReplicas")]


def test_with_rollkeeper_and_no_gateway(bare_ns):
    bare_ns.start_controller()
    pipeline = Pipeline(bare_ns)
    for _ in range(2):
        good = pipeline.build()
        pipeline.run("Push and wait", "Promote")
        assert pipeline.serving("staging") == pipeline.serving("prod") == [good]

    pipeline.build(behavior="crash")
    failed = pipeline.run("Push and wait", "Promote", check=False)
    assert (failed.returncode, "CrashLoopBackOff" in failed.stderr) == (3, True)
    assert pipeline.serving("staging") == pipeline.serving("prod") == [good]

    pipeline.grant("Roll back", "patch dc/web-prod")
    pipeline.run("Roll back")
    assert pipeline.serving("prod") == [image_of(pipeline.ns.get("rc", "web-prod-1"))]
    again = pipeline.run("Promote", image=good, check=False)
    assert (again.returncode, "a rollback has turned down" in again.stderr) == (3, True)


def test_with_oc(ns):
    pipeline = Pipeline(ns)
    pipeline.grant("Promote with oc", "update imagestreamtags.image.openshift.io/web:prod")
    images = []
    for _ in range(2):
        images.append(pipeline.build())
        pipeline.run("Push and wait with oc", "Promote with oc")
        assert pipeline.serving("staging") == pipeline.serving("prod") == images[-1:]

    pipeline.build(behavior="crash")
    failed = pipeline.run("Push and wait with oc", "Promote with oc", check=False)
    assert (failed.returncode, "failed progressing" in failed.stderr) == (1, True)
    assert pipeline.serving("staging") == pipeline.serving("prod") == images[-1:]

    pipeline.run("Roll back with oc", "Promote with oc")
    assert pipeline.serving("prod") == images[:1]
