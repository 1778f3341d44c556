import asyncio
from types import SimpleNamespace

from apis.meta import ObjectMeta
from controller.kube import events, resources


def test_a_flood_of_events_neither_delays_nor_displaces_a_neighbours(monkeypatch):
    monkeypatch.setattr(events, "MAX_QUEUED", 5)
    sent = []

    async def create(_resource, namespace, event):
        sent.append((namespace, event["message"]))

    async def main():
        recorder = events.Recorder(SimpleNamespace(create=create))
        for namespace, count in (("crowd", 20), ("shop", 1), ("crowd", 4)):
            for number in range(count):
                recorder.record(resources.CONFIGS, ObjectMeta("web", namespace), "Test", str(number))
        sending = asyncio.create_task(recorder.run())
        await recorder.flush()
        sending.cancel()

    asyncio.run(main())
    assert ("shop", "0") in sent[:2]
    assert [message for namespace, message in sent if namespace == "crowd"] == ["0", "1", "2", "3"]
