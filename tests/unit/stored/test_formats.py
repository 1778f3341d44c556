"""What a release has stored must open in every later one. Add samples; never edit one.

`format1.json` is what 42c5a0e wrote in a sandbox, by `record.py`. The key in its Secret has signed nothing
outside that sandbox. `FORMAT_1` has the fields of each record that this one run did not set.
"""

import base64
import json
import re
from pathlib import Path

import msgspec
import pytest

from apis import imagestream, names, patches, policy, records, snapshot
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import ConfigSpec, StoredConfig, to_json
from apis.imagestream import ImageStream
from apis.meta import Object, ObjectMeta, parse_time
from apis.notifier import StoredNotifier
from controller.gateway import authorities
from controller.gateway.registration import GIVEN_BACK_UNTIL
from controller.images import notes
from controller.kube.leader import SCOPE_ANNOTATION, Scope
from controller.notifications import cursors
from controller.rollouts.plan import plan
from controller.rollouts.world import World
from controller.summary import report
from controller.summary.observation import Observation
from controller.summary.verdict import judge
from hack import release
from rollkeeper.leaving import record
from rollkeeper.manifests import convert, merge
from rollkeeper.manifests.sources import InputFile
from strategies import gates
from strategies.actions import UpdateRevision
from strategies.attempt import Attempt
from strategies.progress import CheckRecord, CheckResult, HookRecord, HookState, PodLine, Progress
from strategies.scene import Scene, active_of
from strategies.steps import Wait
from triggers import imports, requests, tags, workloadrules
from triggers.hosts import Hosts

FORMAT_1 = {
    "rollkeeper.io/progress": (
        '{"startedAt":100.5,"progressAt":101,"finishedAt":109,"desired":4,"rescaled":true,'
        '"hooks":{"pre":{"state":"Failed","created":true,"restarts":2,"message":"exit code 1"}},'
        '"gate":1,"holdStartedAt":102,"releasedAt":103,'
        '"checks":{"errors":{"at":104,"result":"Passed","detail":"0","failures":1}},"switched":true,'
        '"failure":"why","sizes":{"web-1":3},"journal":[[100.5,"--> line"]],"droppedLines":5}'
    ),
    "rollkeeper.io/approved": "100.500/1",
    "rollkeeper.io/policy": (
        '{"steps":[{"percent":20,"holdSeconds":30,"approval":true}],"failFast":true,'
        '"checks":[{"name":"errors","query":"up","max":1,"min":0,"intervalSeconds":5,"failureLimit":2}]}'
    ),
    "rollkeeper.io/rejected-images": '{"shop/web:latest":"registry.example/shop/web:2"}',
}

# Added since, as optional parts of format 1.
LATER = {
    "rollkeeper.io/probation-seconds": "60",
    "rollkeeper.io/rejected-by": "3",
    "rollkeeper.io/stands-in": "web-3",
    "rollkeeper.io/nudge": '{"at":104.5,"stopping":1,"changedAt":100}',
    "rollkeeper.io/size-restored": "true",
    "rollkeeper.io/rehearsal-for": "web-2",
    "rollkeeper.io/handover": "0b1f6c1e-7c53-4d0c-9a55-3f1d2f6a8e10",
    "rollkeeper.io/paused-before-handover": "false",
    "rollkeeper.io/awaits-admin": "ada",
    "rollkeeper.io/freeze": "true",
    "rollkeeper.io/test": "0b1f6c1e/5d0c7a9e3f1a2b4c",
    "rollkeeper.io/made-from-route": "41358554ff14a1d9",
    "rollkeeper.io/route-host": "shop.example.com",
    "rollkeeper.io/backend-hostname": "shop.internal",
    "rollkeeper.io/track": "false",
    "rollkeeper.io/config-copy-for": "web",
    "rollkeeper.io/config-copy-of": "settings",
    "rollkeeper.io/rollback-to": "2",
    "rollkeeper.io/release": (
        '{"images":{"app":"web:2"},"holds":[{"reason":"ImageTooNew","rule":"age","message":"why",'
        '"until":"2027-01-01T01:00:00Z","allowManual":true,"tag":"shop/web:latest","image":"web:4",'
        '"automatic":true,"instead":"web:3","nextInLine":[{"image":"web:4","since":"2027-01-01T00:00:00Z"}]}],'
        '"previous":{"app":"web:1"}}'
    ),
    "rollkeeper.io/semver": "^1.2",
    "rollkeeper.io/tag-pattern": "^(.+)-alpine$",
    "rollkeeper.io/tag-order": "semver",
    "rollkeeper.io/progress": '{"proven":true,"returning":true,"unrehearsed":true,"probation":"Passed"}',
    "rollkeeper.io/rejected-images": '{"shop/web:latest":"web:3","shop/web:latest#1":"web:2"}',
}
NOTIFIER_STATUS = (
    '{"observedGeneration":1,"uid":"0b1f6c1e","pending":1,"delivered":2,"dropped":1,"failedAttempts":1,'
    '"lastDeliveredAt":"2027-01-01T00:00:00Z","retryAt":"2027-01-01T00:10:02Z",'
    '"outbox":[{"id":"msg_1","event":"failed","namespace":"shop","name":"web","revision":2,'
    '"at":"2027-01-01T00:10:00Z","cause":"hook","detail":"why","trigger":"image change",'
    '"images":[{"container":"app","image":"web:2","tag":"2","stream":"shop/web"}],'
    '"queuedAt":"2027-01-01T00:10:00Z","shard":"eu","attempts":1,"rejections":1}],'
    '"lastDropped":[{"id":"msg_0","event":"stuck","namespace":"shop","name":"web","revision":1,'
    '"droppedAt":"2027-01-01T00:05:00Z","reason":"Rejected","message":"why"}],'
    '"cursors":[{"shard":"eu","through":1798761600.5,"ended":"41358554ff14@1798762200",'
    '"waiting":"5d0c7a9e3f1a","untold":1,"writtenAt":1798762201}],'
    '"test":{"request":"5d0c","shard":"eu","finishedAt":"2027-01-01T00:00:00Z",'
    '"reason":"Timeout","message":"why"}}'
)
HANDOVER_RECORD = (
    '{"configUid":"0b1f6c1e","revision":"web-2","selector":{"deployment":"web-2"},'
    '"labels":{"deployment":"web-2","deploymentconfig":"web"},"deployment":{"metadata":{"name":"web"},'
    '"spec":{"replicas":1,"selector":{"matchLabels":{"deploymentconfig":"web"}},'
    '"template":{"metadata":{"labels":{"deploymentconfig":"web"}}}}},'
    '"pods":["5d0c"],"autoscalers":["web"],"losses":["the pre hook"]}'
)

ROOT = Path(__file__).parents[3]
RECORDED = (Path(__file__).parent / "format1.json").read_text()
SAMPLES = json.loads(RECORDED)


def sample(kind, name, view=dict):
    [obj] = [o for o in SAMPLES["objects"] if o["kind"] == kind and o["metadata"]["name"].startswith(name)]
    return msgspec.json.decode(json.dumps(obj), type=view)


def every(kind, view):
    return [sample(kind, o["metadata"]["name"], view) for o in SAMPLES["objects"] if o["kind"] == kind]


def observed(name):
    owned = (rc for rc in every("ReplicationController", Revision) if rc.name.rpartition("-")[0] == name)
    return Observation(sample("DeploymentConfig", name, StoredConfig), tuple(owned))


def revision(annotations):
    return Revision(ObjectMeta(annotations=annotations))


def test_format_1_opens_whole():
    stored = revision(FORMAT_1)
    assert Progress.of(stored) == Progress(
        started_at=100.5,
        progress_at=101,
        finished_at=109,
        desired=4,
        rescaled=True,
        hooks={"pre": HookRecord(HookState.FAILED, created=True, restarts=2, message="exit code 1")},
        gate=1,
        hold_started_at=102,
        released_at=103,
        checks={"errors": CheckRecord(104, CheckResult.PASSED, "0", 1)},
        switched=True,
        failure="why",
        sizes={"web-1": 3},
        journal=((100.5, "--> line"),),
        dropped_lines=5,
    )
    assert gates.approved(stored)
    assert policy.of(stored) == policy.Policy(
        steps=(policy.CanaryStep(20, 30, True),),
        checks=(policy.Check("errors", "up", 1, 0, 5, 2),),
        fail_fast=True,
    )
    assert requests.rejected_images(stored.metadata) == {"shop/web:latest": "registry.example/shop/web:2"}


def test_what_was_added_since_opens_whole():
    stored = revision(LATER | {names.PHASE: "Complete"})
    good, failed = (
        revision({names.PHASE: "Complete"}),
        Revision(ObjectMeta("web-3", annotations={names.PHASE: "Failed"})),
    )
    assert (stored.rejected, stored.probation_seconds) == (True, 60)
    assert active_of([good, stored, failed]) is stored
    assert Progress.of(stored) == Progress(proven=True, returning=True, unrehearsed=True, probation="Passed")
    holds = requests.holds_on("shop/web:latest", requests.rejected_images(stored.metadata))
    assert list(holds.values()) == ["web:3", "web:2"]


def test_a_tag_rule_keeps_the_tag_that_it_does_not_go_below():
    source = {"kind": "DockerImage", "name": "reg.example/web"}
    seen = {"tag": "stable", "source": "rule reg.example/web ef25ba23", "chosenTag": "1.4.2-alpine"}
    spec = {"tags": [{"name": "stable", "from": source, "annotations": LATER}]}
    stream = msgspec.convert({"spec": spec, "status": {"observedTags": [seen]}}, ImageStream)
    assert imports.News(stream).floor("stable") == "1.4.2-alpine"


def test_release_holds_and_a_revisions_copies_open_whole():
    assert workloadrules.read(LATER[names.RELEASE]).encode() == LATER[names.RELEASE]
    entry = {
        "kind": "Secret",
        "name": "a",
        "copy": "a-2",
        "changed": ["k"],
        "rejected": ["a-3"],
        "restored": "a-2",
        "replaces": True,
    }
    added = {"trackedConfig": [entry, {"kind": "Later"}, 7], "chosenTags": {"app": "1.2.0", "other": 7}}
    written = json.loads(every("ReplicationController", dict)[0]["metadata"]["annotations"][names.SNAPSHOT])
    past = to_json(snapshot.of(revision({names.SNAPSHOT: json.dumps(written | added)})))
    assert (past["trackedConfig"], past["chosenTags"]) == ([entry], {"app": "1.2.0"})


def test_an_unfinished_handover_opens_whole_and_finds_its_replica_set():
    plan = record.read({"metadata": {"name": "web-to-deployment"}, "data": {"record.json": HANDOVER_RECORD}})
    assert to_json(plan) == json.loads(HANDOVER_RECORD)
    assert plan.replica_set_name == "web-cd37ab4cc9"


def test_a_notifiers_status_opens_whole_with_its_marks_and_its_request():
    meta = {"uid": "0b1f6c1e", "annotations": {names.NOTIFY_TEST: LATER[names.NOTIFY_TEST]}}
    stored = msgspec.convert({"metadata": meta, "status": json.loads(NOTIFIER_STATUS)}, StoredNotifier)
    assert to_json(stored.status) == json.loads(NOTIFIER_STATUS)
    assert cursors.marks(stored.status) == {"41358554ff14", "5d0c7a9e3f1a"}
    assert stored.test_request == "5d0c7a9e3f1a2b4c"


def test_every_name_that_we_store_has_a_sample_and_a_row_in_the_manual():
    sources = (file.read_text() for package in release.PACKAGES for file in (ROOT / package).rglob("*.py"))
    ours = {name for text in sources for name in re.findall(r'= "((?:push\.)?rollkeeper\.io/[-a-z]*)"', text)}
    # Users write these, and we only read them.
    ours -= {imagestream.IMPORT_INTERVAL, "rollkeeper.io/reviewed"}
    manual = (ROOT / "docs" / "architecture.md").read_text()
    assert len(ours) >= 13
    assert [
        name for name in ours if f'"{name}' not in RECORDED + json.dumps(LATER) or f"`{name}" not in manual
    ] == []


def test_no_field_of_a_status_or_a_record_is_lost():
    views = {
        "DeploymentConfig": StoredConfig,
        "ImageStream": ImageStream,
        "RolloutPolicy": policy.StoredPolicy,
    }
    for kind, view in views.items():
        for obj in every(kind, view):
            stored = sample(kind, obj.metadata.name)["status"]
            assert to_json(obj.status) == {key: value for key, value in stored.items() if value != 0}
    for rc in every("ReplicationController", Revision):
        annotations = rc.metadata.annotations
        assert Progress.of(rc).encode() == annotations[names.PROGRESS]
        assert policy.of(rc).encode() == annotations.get(names.POLICY, "{}")
        assert snapshot.of(rc).status.latest_version == rc.version


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("held", ("Complete", None, "")),
        ("broken", ("Failed", "crash_loop", "")),
        ("hooked", ("Running", None, "")),
        ("web", ("Running", None, "approval")),
    ],
)
def test_each_config_stands_where_it_stood(name, facts):
    found = judge(observed(name))
    assert (found.state, found.cause, found.hold) == facts


@pytest.mark.parametrize("name", ["held", "broken", "hooked"])
def test_nothing_is_due_but_the_facts_of_a_status(name):
    seen = observed(name)
    streams = {stream.metadata.name: stream for stream in every("ImageStream", ImageStream)}
    heads = {tag: tags.resolve(tag, streams[tag.stream]) for tag in seen.tags}
    job_pods = (sample("Pod", "hooked", Pod),) if name == "hooked" else ()
    now = Progress.of(seen.latest).started_at + 10
    step = plan(World(now, seen.stored, seen.revisions, job_pods=job_pods, heads=heads))
    if name == "held":
        assert step == Wait()
    else:
        *earlier, verdict = step.status.conditions
        assert verdict.type == {"broken": "Stalled", "hooked": "Reconciling"}[name]
        assert (
            msgspec.structs.replace(step.status, rollout=None, conditions=(*earlier,)) == seen.stored.status
        )


def test_a_rollback_keeps_its_request_and_its_hold():
    seen = observed("held")
    images = [report.of_revision(rc).images["app"] for rc in seen.revisions]
    [trigger] = report.of(seen, 0).triggers
    assert (trigger.image, trigger.rejected) == (images[0], images[1])
    assert requests.granted(seen.config).version == 3


def test_a_cut_over_keeps_its_approval_its_pin_and_its_place_in_the_log():
    old, new = observed("web").revisions
    assert gates.approved(new) and Progress.of(new).announced_pods == (PodLine(0, "pre"),)
    assert sample("Service", "web", Service).spec.selector[names.REVISION_LABEL] == old.name
    stored = sample("RolloutPolicy", "web", policy.StoredPolicy)
    assert (stored.status.pinned_services, stored.metadata.finalizers) == (("web",), (names.UNPIN_FINALIZER,))
    guard = {"op": "test", "path": patches.annotation(names.PROGRESS_SERIAL)}
    guard["value"] = new.metadata.annotations["rollkeeper.io/progress-serial"]
    assert guard in UpdateRevision(new).request().operations


def test_the_time_of_a_scale_down_still_counts():
    *others, latest = observed("held").revisions
    attempt = Attempt(Scene(4e9, 2, (*others, latest)), latest, ConfigSpec(), Progress.of(latest))
    assert repr(attempt.last_scale_down_at) == others[1].metadata.annotations["rollkeeper.io/scaled-down-at"]


def test_streams_import_nothing_again_and_a_hint_is_still_heard():
    registry = sample("ImageStream", "web")["status"]["dockerImageRepository"].partition("/")[0]
    for stream in every("ImageStream", ImageStream):
        asked = imports.questions(stream, (), imports.ImportSettings(registry))
        assert not any(need.required for need in asked.values())
    [hint] = notes.recorded(sample("ImageStream", "held", ImageStream)).values()
    assert notes.split(Hosts(), notes.note_of(hint)) == (f"{registry}/shop/held", "latest")


def test_the_lease_and_the_gateways_secret_open():
    scope = records.read(sample("Lease", "", Object).metadata.annotations[SCOPE_ANNOTATION], Scope)
    assert (scope.namespaces, scope.webhooks) == (("shop",), True)
    secret = sample("Secret", "rollkeeper-gateway-ca")
    [authority] = authorities.decode(base64.b64decode(secret["data"]["authorities.pem"]))
    assert parse_time(secret["metadata"]["annotations"][GIVEN_BACK_UNTIL]) > authority.issued_at


def test_an_export_restores_its_history_and_a_manifest_applies_as_before():
    exported = convert.convert(
        [InputFile("export", json.dumps(SAMPLES["export"]).encode())], convert.Options()
    )
    stream, *rcs, config = exported.objects
    assert (len(stream["status"]["tags"][0]["items"]), len(rcs)) == (2, 3)
    assert names.REJECTED_IMAGES in config["metadata"]["annotations"]
    live = sample("DeploymentConfig", "held") | {"apiVersion": "apps.openshift.io/v1"}
    manifest = json.loads(live["metadata"]["annotations"][merge.LAST_APPLIED])
    assert merge.difference(live, merge.merged(merge.to_send(manifest), live)) == {}
