import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.gateway.refusals import Refusal
from controller.gateway.template import processed
from tests.unit.json_values import values

CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}


def test_each_missing_value_is_a_cause_of_its_own():
    parameters = [{"name": "A", "required": True}, {"name": "B"}, {"name": "C", "required": True}]
    with pytest.raises(Refusal) as refusal:
        processed.process({"objects": [CONFIG_MAP], "parameters": parameters})
    causes = refusal.value.status["details"]["causes"]
    assert [cause["field"] for cause in causes] == ["template.parameters[0]", "template.parameters[2]"]


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        pytest.param(
            {"objects": [CONFIG_MAP] * 5000, "labels": {f"k{n}": "v" for n in range(5000)}},
            "16 MiB",
            id="many labels on many objects",
        ),
        pytest.param(
            {
                "objects": [{"a": ["${{A}}"] * 100}],
                "parameters": [{"name": "A", "value": str([[]] * 10_000)}],
            },
            "16 MiB",
            id="short JSON of many values",
        ),
        pytest.param(
            {
                "objects": [CONFIG_MAP],
                "parameters": [{"name": "A", "generate": "expression", "from": "[a]{255}" * 128}] * 5000,
            },
            "256 KiB",
            id="many long generated values",
        ),
    ],
)
def test_a_small_template_cannot_grow_without_bound(template, limit):
    with pytest.raises(Refusal, match=limit):
        processed.process(template)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        pytest.param([], [], id="no objects"),
        pytest.param([{"kind": "A"}], [{"kind": "A", "metadata": {"labels": {"n": "1"}}}], id="no metadata"),
        pytest.param(
            [{"metadata": {"namespace": "a"}, "${M}": 3}],
            [{"metadata": 3}],
            id="a key that replaces metadata",
        ),
    ],
)
def test_odd_objects_and_a_label_that_looks_like_a_number(objects, expected):
    parameters = [{"name": "N", "value": "1"}, {"name": "M", "value": "metadata"}]
    template = {"objects": objects, "parameters": parameters, "labels": {"n": "${{N}}"}}
    assert processed.process(template)[0]["objects"] == expected


FIELDS = st.sampled_from(["apiVersion", "kind", "metadata", "spec", "roleRef", "subjects", "rules"])
OBJECTS = st.dictionaries(
    FIELDS, values | st.sampled_from(["v1", "RoleBinding", "Role", "Deployment", "Project"])
)


@given(
    st.lists(OBJECTS | values, max_size=2), st.dictionaries(st.sampled_from(["labels", "parameters"]), values)
)
def test_any_body_is_processed_or_refused(objects, fields):
    try:
        result, _ = processed.process({"objects": objects, **fields})
    except Refusal as refusal:
        assert refusal.code == 422
    else:
        assert len(result["objects"]) == len(objects)
