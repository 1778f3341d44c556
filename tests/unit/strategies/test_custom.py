"""How the end of a deployer pod is reported."""

from apis import names
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.rig import Controller


def deploying():
    cluster, config = model.Cluster(), model.config()
    config["spec"]["strategy"] = {"type": "Custom", "customParams": {"image": "org/deployer"}}
    cluster.create("dc", config)
    model.push(cluster)
    controller = Controller(cluster)
    model.run_until_quiet(cluster, controller, jobs=False)
    return cluster, controller


def outcome(cluster, controller):
    model.run_until_quiet(cluster, controller)
    reason = cluster["rc"]["web-1"]["metadata"]["annotations"][names.STATUS_REASON]
    return reason, model.view(cluster, "dc").status.rollout


def test_what_a_deployer_prints_is_not_taken_for_its_fate():
    cluster, controller = deploying()
    ended = {"state": {"terminated": {"exitCode": 1, "message": "table was deleted"}}}
    cluster.edit(
        "job", "web-1-deploy", lambda pod: pod["status"].update(phase="Failed", containerStatuses=[ended])
    )
    reason, rollout = outcome(cluster, controller)
    assert (reason, rollout.cause) == ("config change", "deployer")
    assert rollout.message.endswith("exit code 1, last output: table was deleted")


def test_a_deleted_deployer_gets_openshifts_reason():
    cluster, controller = deploying()
    cluster.delete("job", "web-1-deploy")
    reason, rollout = outcome(cluster, controller)
    assert (reason, rollout.cause) == ("deployer pod no longer exists", "deployer")
