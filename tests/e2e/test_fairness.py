"""One namespace's load does not hold up another's rollouts. These count and order; benchmarks time."""

import threading

from tests.e2e.harness import dc, eventually, stream

CROWD = 24
WORKERS = 4


def crowd_of(ns, count=CROWD):
    ns.push()
    ns.create(stream())
    for number in range(count):
        ns.create(dc(f"app{number}", tag="web:latest"))


def all_complete(ns, version, count=CROWD):
    for number in range(count):
        ns.wait_complete(f"app{number}", version)


def test_a_lone_namespace_gets_every_worker_and_a_neighbour_a_spare_one(bare_ns):
    crowd, neighbour, proxy = bare_ns, bare_ns.cluster.namespace(), bare_ns.cluster.proxy()
    for number in range(CROWD):
        crowd.create(dc(f"app{number}"))
    hanging = proxy.hang(write=True, path=f"/namespaces/{crowd.name}/")
    crowd.cluster.start_controller("--no-leader-elect", f"--workers={WORKERS}", proxy=proxy)
    eventually(lambda: hanging.hits >= WORKERS)

    neighbour.create(dc(replicas=3))
    neighbour.wait_complete("web", 1)
    neighbour.set_env("web", A="1")
    neighbour.wait_complete("web", 2)
    assert crowd.list("rc") == []
    hanging.remove()
    all_complete(crowd, 1)


def first_writes_after_a_push(crowd, meanwhile):
    """Paths, in order, from a push whose first writes are held until `meanwhile` has been seen."""
    proxy, gate = crowd.cluster.proxy(), threading.Event()
    crowd_of(crowd)
    flags = "--no-leader-elect", "--workers=1", "--probation-seconds=0"
    controller = crowd.cluster.start_controller(*flags, proxy=proxy)
    all_complete(crowd, 1)
    for number in range(CROWD):
        crowd.settle(f"app{number}")
    held = proxy.before(lambda _: gate.wait(), write=True, path=f"{crowd.name}/deploymentconfigs/app")
    crowd.push()
    try:
        eventually(lambda: held.hits)
        start = len(proxy.writes)
        meanwhile(controller)
    finally:
        gate.set()
    all_complete(crowd, 2)
    return proxy.writes[start:]


def test_a_neighbours_rollout_does_not_wait_behind_a_push(bare_ns):
    neighbour = bare_ns.cluster.namespace()

    def roll_out(_):
        neighbour.create(dc(replicas=3))
        neighbour.wait_complete("web", 1)

    writes = first_writes_after_a_push(bare_ns, roll_out)
    assert neighbour.name in writes[0].path
    made = [w.json()["metadata"]["name"] for w in writes if w.method == "POST" and bare_ns.name in w.path]
    assert sorted(made) == sorted(f"app{number}-2" for number in range(CROWD))


def test_a_scale_does_not_wait_behind_a_push_to_its_own_namespace(bare_ns):
    bare_ns.create(dc("urgent"))

    def scale(controller):
        def depth():
            return controller.metrics().total("rollkeeper_queue_depth", queue="rollouts")

        eventually(depth, equals=CROWD - 1)
        bare_ns.scale("urgent", 2)
        eventually(depth, equals=CROWD)

    paths = [write.path for write in first_writes_after_a_push(bare_ns, scale)]
    before = paths[: next(place for place, path in enumerate(paths) if path.endswith("/urgent-1"))]
    assert sum(path.endswith("/replicationcontrollers") for path in before) == 1
