import json

import pytest

from apis import nesting
from controller.gateway import lists, views
from controller.kube.resources import CONFIGS
from tests.e2e.harness.builders import dc

MANY = [dc(f"web-{n}", env={"A": "x" * 2000}) | {"apiVersion": CONFIGS.api_version} for n in range(400)]
LIST = {"apiVersion": CONFIGS.api_version, "kind": "DeploymentConfigList", "metadata": {"continue": "more"}}
ANSWERS = {
    "a list": (LIST | {"items": MANY}, True),
    "a table": ({"kind": "Table", "rows": [{"cells": [1], "object": each} for each in MANY]}, True),
    "an empty list": (LIST | {"items": []}, False),
    "one large object": (dc(env={"A": "x" * 2 * lists.BATCH_BYTES}), False),
}


@pytest.mark.parametrize(("answer", "in_batches"), ANSWERS.values(), ids=ANSWERS)
async def test_batches_give_what_one_pass_would(answer, in_batches):
    sizes = []

    def show(data):
        sizes.append(len(data))
        return views.show(json.loads(data))

    assert json.loads(await lists.rewritten(json.dumps(answer).encode(), show)) == views.show(answer)
    assert (len(sizes) > 1 and max(sizes) < 1.1 * lists.BATCH_BYTES) is in_batches


async def test_an_entry_too_deep_to_skip_spoils_no_other():
    deep = b"[" * 9000 + b"]" * 9000
    data = json.dumps(LIST | {"items": ["DEEP", *MANY]}).encode().replace(b'"DEEP"', deep)
    rewritten = await lists.rewritten(data, lambda part: json.loads(nesting.cut(part)))
    assert json.loads(rewritten)["items"][1:] == MANY
