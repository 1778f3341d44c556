"""`rollkeeper console` in Chromium. No test reloads a page to see a change."""

import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.e2e.harness import console as consoles
from tests.e2e.harness import dc, eventually, image_of, stream
from tests.e2e.harness.builders import container, policy, rule
from tests.e2e.harness.console import Console, assert_fits_a_phone
from tests.e2e.harness.routes import backend, route

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def visit():
    with consoles.browser() as visit:
        yield visit


def push(ns, version, **options):
    return ns.push(labels={"org.opencontainers.image.version": version}, **options)


def hook(output):
    run = {
        "containerName": "app",
        "command": ["./migrate"],
        "env": [{"name": "SANDBOX_OUTPUT", "value": output}],
    }
    return {"failurePolicy": "Abort", "execNewPod": run}


def confirm(page, label, *says):
    page.locator("#actions").get_by_role("button", name=label, exact=True).click()
    dialog = page.get_by_role("dialog")
    for words in says:
        expect(dialog).to_contain_text(words)
    dialog.get_by_role("button", name=label, exact=True).click()
    expect(dialog).to_be_hidden()


def test_a_push_is_seen_rolling_a_failure_shows_its_cause_and_a_rollback_takes_effect(ns, visit):
    console = Console.start(ns, "-n", ns.name)
    apps = visit(console)
    expect(apps.get_by_role("heading", name="No apps yet")).to_be_visible()
    assert "token" not in apps.url

    for each in (stream(), backend(), route(), policy(probationSeconds=0, failFast=True)):
        ns.create(each)
    ns.create(dc("api"))
    ns.create(dc(tag="web:latest", replicas=2, params={"maxSurge": 1, "maxUnavailable": 0}))
    first = push(ns, "1.0.0")
    row = apps.locator(f"[id='app/{ns.name}/web']")
    expect(row).to_contain_text(re.compile(rf"Complete.*2 / 2.*1\.0\.0.*web-{ns.name}\.apps\.", re.DOTALL))
    page = visit(console, f"/apps/{ns.name}/web")
    page.get_by_text("Each pod").click()

    push(ns, "2.0.0", behavior="never-ready")
    expect(page.locator("#lane-2 .pod.starting, #lane-2 .pod.failing")).to_have_count(1)
    expect(page.locator("#lane-1 .pod.ready")).to_have_count(2)
    expect(row).to_contain_text(re.compile(r"1\.0\.0.*2\.0\.0", re.DOTALL))
    ns.set_behavior(ns.pods("web", 2)[0]["metadata"]["name"], "ok")
    expect(page.locator("#lane-2 .pod.ready")).to_have_count(1)
    expect(page.locator("#lane-1 .pod.ready")).to_have_count(1)
    waiting = eventually(
        lambda: [
            p
            for p in ns.pods("web", 2)
            if not p["metadata"]["annotations"].get("sandbox.rollkeeper.io/behavior")
        ]
    )
    ns.set_behavior(waiting[0]["metadata"]["name"], "ok")
    expect(page.locator("#state")).to_have_text("Complete")
    expect(page.locator("#supplies")).to_contain_text(re.compile(r"web:latest.*2\.0\.0.*web-2", re.DOTALL))
    # A redraw leaves alone what the reader has opened, and where the focus is.
    expect(page.locator("#all-pods table")).to_be_visible()
    expect(page.get_by_text("Each pod")).to_be_focused()

    push(ns, "3.0.0", behavior="crash")
    expect(page.locator("#standing")).to_contain_text(re.compile("Crash loop.*web-3 failed.*exit code 1"))
    expect(apps.locator("tbody tr").first).to_contain_text(re.compile("web.*Failed.*Crash loop", re.DOTALL))
    expect(apps).to_have_title("(1) Apps · Rollkeeper")
    apps.keyboard.press("/")
    apps.keyboard.type("API")
    expect(apps.locator("tbody th a")).to_have_text(["api"])
    apps.get_by_role("link", name="In trouble").click()
    expect(apps.get_by_role("heading", name="No app matches")).to_be_visible()

    page.get_by_role("button", name="Return to revision 1").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile(rf"1\.0\.0.*rollback web -n {ns.name} --to 1", re.DOTALL))
    assert ns.get("dc", "web")["status"]["latestVersion"] == 3
    assert_fits_a_phone(page)
    dialog.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("rolling back to revision 1")
    assert image_of(ns.wait_complete("web", 4)) == first.reference
    expect(page.locator("#revision-4")).to_contain_text(re.compile(r"Complete.*serving.*\ds", re.DOTALL))

    # A rollout would let the crashing image in again, and says so.
    expect(page.locator("#revision-3")).to_contain_text("3.0.0")
    page.get_by_role("button", name="Roll out").click()
    expect(dialog.locator(".image")).to_contain_text("3.0.0")
    dialog.get_by_role("button", name="Keep the current images").click()
    expect(dialog.locator(".image")).to_contain_text("1.0.0")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Compare").click()
    expect(page.locator("ins")).to_contain_text(first.digest)
    page.get_by_label("From").select_option("1")
    expect(page.locator("#diff")).to_contain_text("Revisions 1 and 4 have the same pod template")
    assert "Traceback" not in console.stop()


def test_each_action_does_what_its_confirmation_said_and_nothing_else(ns, visit):
    ns.create(stream())
    ns.create(policy(steps=[{"percent": 25, "approval": True}, {"percent": 50, "approval": True}]))
    ns.create(dc(tag="web:latest", replicas=4, params={"pre": hook("3 tables changed, password=hunter2")}))
    push(ns, "1.0.0")
    ns.wait_complete("web", 1)
    page = visit(Console.start(ns, "-n", ns.name), f"/apps/{ns.name}/web")
    expect(page.locator("#hooks pre")).to_contain_text("3 tables changed, password=***")

    confirm(page, "Pause", "No new revision starts")
    second = push(ns, "2.0.0")
    expect(page.locator("#state")).to_have_text("Paused")
    # A confirmation is drawn once, and does not wait long for a version.
    expect(page.locator("#columns")).to_contain_text(re.compile(r"1\.0\.0.*2\.0\.0", re.DOTALL))
    confirm(page, "Resume", "revision 2 starts now", "2.0.0", "./migrate")
    expect(page.locator("#state")).to_have_text("Needs approval")
    expect(page.locator("[aria-current=step]")).to_contain_text("25%")
    confirm(page, "Cancel rollout", "Revision 1 gets all its pods back", "1.0.0")
    expect(page.locator("#state")).to_have_text("Cancelled")
    confirm(page, "Retry", "Revision 2 starts again", "2.0.0")
    expect(page.locator("#state")).to_have_text("Needs approval")

    # By keyboard alone, while a colleague approves the same step: that must not approve the next one too.
    page.get_by_role("button", name="Approve").press("Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Approve step 1 of 2 (25%) of web?")
    expect(dialog.get_by_role("button", name="Not now")).to_be_focused()
    ns.rollkeeper("approve", "web")
    ns.wait_condition("web", "Progressing", containing="(50%): waiting for approval")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text(re.compile(r"step 2 of 2.*Nothing was done", re.DOTALL))
    ns.settle()
    assert ns.sizes("web") == {1: 2, 2: 2}
    page.keyboard.press("Escape")
    confirm(page, "Approve", "goes on to all pods")
    assert image_of(ns.wait_complete("web", 2)) == second.reference

    confirm(page, "Roll out", "Revision 3 starts", "25% for an approval", "2.0.0", "./migrate")
    expect(page.locator("#revision-3")).to_contain_text("Manual")

    ns.create(rule("later", windows=[{"kind": "deny", "from": "2099-01-01T00:00:00Z"}]))
    expect(page.locator("#holds")).to_contain_text("Closes Thu 01 Jan, 00:00 UTC")
    ns.create(rule("now", windows=[{"kind": "deny", "until": "2098-06-01T12:00:00Z"}]))
    expect(page.locator("#holds")).to_contain_text("Next window: Sun 01 Jun, 12:00 UTC")


def test_markup_stays_text_and_a_viewer_has_no_working_action(ns, visit):
    long_name = "w" * 50
    ns.create(stream(tags=[{"name": "bad", "from": {"kind": "DockerImage", "name": MARKUP}}]))
    ns.create(policy(long_name, failFast=True))
    ns.create(
        rule(
            description=MARKUP,
            selector={"matchLabels": {"frozen": "yes"}},
            windows=[{"kind": "deny", "until": "2099-01-01T00:00:00Z"}],
        )
    )
    ns.create(dc(long_name, tag="web:latest", params={"pre": hook(f"\x1b[31m{MARKUP}\u202e")}))
    push(ns, MARKUP)
    ns.wait_complete(long_name, 1)
    ns.set_env(long_name, SANDBOX_BEHAVIOR="crash", SANDBOX_OUTPUT=f"`{MARKUP}`")
    ns.wait_failed(long_name, 2)
    ns.patch("dc", long_name, {"metadata": {"labels": {"frozen": "yes"}}})
    ns.create(dc("invalid", containers=[container(MARKUP)]))
    source, path = {"kind": "ImageStreamTag", "name": "web:latest"}, "spec.template.spec.containers[0].image"
    follows = json.dumps([{"from": source, "fieldPath": path}])
    ns.kubectl("create", "deployment", "plain", "--image=registry.invalid/none", "--replicas=0")
    ns.kubectl("annotate", "deployment", "plain", f"image.openshift.io/triggers={follows}")

    # No -n: it falls back to the namespaces that the account has.
    console = Console.start(ns.as_account("viewer", cluster_role="view"))
    app = f"/apps/{ns.name}/{long_name}"
    places = {
        "/": ("#apps .why", "#apps .image"),
        app: ("#standing", "#hooks pre", "#holds", "#timeline .image", "#log"),
        f"{app}/revisions": ("ins", "#facts"),
        f"/apps/{ns.name}/invalid": ("#standing",),
        "/streams": (),
        f"/streams/{ns.name}/web": ("#tags .image",),
    }
    page = visit(console)
    for path, selectors in places.items():
        page.goto(console.base + path)
        expect(page.locator("body[data-link=up]")).to_be_attached()
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        assert page.locator("main img, main b").count() == 0
        assert not set("\x1b\u202e") & set(page.content())
        assert_fits_a_phone(page)
    expect(page.locator("#tags")).to_contain_text(
        re.compile(f"bad.*Import failed.*latest.*Deployment plain.*{long_name}", re.DOTALL)
    )
    page.goto(f'{console.base}/?q=">{MARKUP}&namespace={MARKUP}&show=">{MARKUP}&page=-1')
    expect(page.get_by_role("searchbox")).to_have_value(f'">{MARKUP}')
    assert page.locator("main img, main b").count() == 0

    page.goto(console.base + app)
    expect(page.locator("#actions")).to_contain_text("You may view this app, but not change it")
    assert page.locator("[data-ask]").count() == 0
    before = ns.get("dc", long_name)["spec"]
    for action in ("pause", "rollback"):
        [query] = re.findall(r'data-do="([^"]+)"', console.text(f"{app}?action={action}"))
        answer = console.request(f"{app}?{query.replace('&amp;', '&')}", "POST")
        assert answer.status == 403 and b"cannot patch" in answer.data
    assert ns.get("dc", long_name)["spec"] == before

    # Rights that come or go reach the page that is open, and listing is enough.
    page = visit(Console.start(ns.as_account("nobody")))
    expect(page.get_by_role("heading", name="You may not list apps here")).to_be_visible()
    listing = {"apiGroups": ["apps.openshift.io"], "resources": ["deploymentconfigs"], "verbs": ["list"]}
    ns.grant("nobody", rules=[listing])
    expect(page.locator("#limits")).to_contain_text("You may not list ReplicationControllers")
    ns.delete("dc", "invalid")
    expect(page.locator("tbody th a")).to_have_text([long_name])
    page.get_by_role("link", name=long_name).click()
    expect(page.get_by_role("heading", name="You may not see this")).to_be_visible()


def test_the_page_says_when_it_is_cut_off_and_recovers_from_an_api_server_restart(private_ns, visit):
    ns = private_ns
    ns.start_controller()
    ns.create(dc())
    ns.wait_complete("web", 1)
    console = Console.start(ns)
    apps, page = visit(console), visit(console, f"/apps/{ns.name}/web")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()

    ns.sandbox.process("apiserver").stop(grace_seconds=0)
    for each in (apps, page):
        expect(each.get_by_role("alert").get_by_text("Disconnected from the cluster")).to_be_visible()
        expect(each.locator("main")).to_contain_text("Complete")
    expect(page.locator("[data-ask]")).to_have_count(0)

    ns.sandbox.process("apiserver").start()
    ns.set_env("web", AFTER="the restart")
    expect(page.locator("#revision-2")).to_contain_text("Complete")
    expect(apps.locator("tbody tr")).to_contain_text(re.compile("revision 2.*Complete", re.DOTALL))
    expect(apps.get_by_text("Disconnected from the cluster")).to_have_count(0)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()

    assert "Traceback" not in console.stop()
    expect(page.get_by_text("Disconnected from the console")).to_be_visible()
    expect(page.get_by_role("button", name="Pause")).to_be_hidden()


def test_only_the_token_opens_it_and_only_our_own_pages_are_answered(ns, tmp_path):
    ns.create(dc())
    ns.wait_complete("web", 1)
    opened = tmp_path / "opened"
    process = ns.rollkeeper(
        "console", "-n", ns.name, background=True, env={"BROWSER": f"sh -c 'echo $0 > {opened}' %s"}
    )
    console, app = Console(process.stdout.readline().strip(), process), f"/apps/{ns.name}/web"
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[-\w]{32}", console.url)

    # The browser's command line is public, so it gets a ticket that works once.
    ticket = "/?" + urlsplit(eventually(lambda: opened.exists() and opened.read_text().strip())).query
    assert console.token not in ticket
    assert console.request(ticket, signed=False).headers["Location"] == f"/?token={console.token}"
    for path in (ticket, "/", app, "/streams", "/?token=wrong", "/?token=%C3%A9", "/nowhere"):
        answer = console.request(path, signed=False, Accept="text/event-stream")
        assert answer.status == 401 and ns.name not in answer.data.decode()
    assert console.request(Host="rebound.test").status == 403
    assert console.request(Origin="http://127.0.0.1:1").status == 403
    for path in ("/apps/kube-system/web", f"/apps/{ns.name}/none", f"{app}/revisions?to=9", "/nowhere"):
        assert console.request(path).status == 404

    [query] = re.findall(r'data-do="([^"]+)"', console.text(f"{app}?action=pause"))
    pause = f"{app}?{query.replace('&amp;', '&')}"
    cookie = console.request(f"/?token={console.token}", signed=False).headers["Set-Cookie"].partition(";")[0]
    assert console.token not in cookie and console.request(app, signed=False, Cookie=cookie).status == 200
    assert console.request("/?token=old", signed=False, Cookie=cookie).status == 401
    assert console.request(pause, "POST", signed=False, Cookie=cookie).status == 401
    assert console.request(pause, "POST", Origin="http://elsewhere.test").status == 403
    assert console.request(f"{app}?action=pause", "POST").status == 409
    assert console.request(f"{app}?action=delete", "POST").status == 409

    token = "a-token-that-a-proxy-sends"
    flags = ("-n", ns.name, "--read-only", "--allowed-host=Console.test")
    shared = Console.start(ns, *flags, env={"ROLLKEEPER_CONSOLE_TOKEN": f"{token}\n"})
    assert token not in shared.url and shared.request(signed=False).status == 401
    shared.token = token
    assert shared.request(app, Host="console.test", Origin="https://console.test").status == 200
    assert "Read-only" in shared.text(app) and "data-ask" not in shared.text(app)
    assert shared.request(pause, "POST").status == 403
    assert not ns.get("dc", "web")["spec"].get("paused")

    assert console.request(pause, "POST", Origin=console.base).status == 200
    assert ns.get("dc", "web")["spec"]["paused"]
    taken = ns.rollkeeper("console", "--port", urlsplit(console.url).port, check=False)
    assert taken.returncode == 1 and "Address already in use; change --port" in taken.stderr
    assert console.token not in console.stop()
