import asyncio
import math

from controller.images.sharing import Sharing


async def test_one_request_serves_all_who_ask_and_a_key_that_hangs_holds_no_other():
    sharing, answered, requests = Sharing(), asyncio.Event(), []

    async def request(key):
        requests.append(key)
        if key == "stuck":
            await answered.wait()
        return len(requests)

    def ask(key, since=0):
        return asyncio.create_task(sharing.get(key, since, lambda: request(key)))

    quitter, patient, later = ask("stuck"), ask("stuck"), ask("stuck", math.inf)
    await ask("app")
    quitter.cancel()
    assert requests == ["stuck", "app"]
    answered.set()
    assert (await patient, await later) == (2, 3)
