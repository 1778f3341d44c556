"""`processedtemplates`, behind `oc process` and `oc new-app`. It reads and stores nothing."""

from dataclasses import replace
from itertools import islice

from aiohttp import web

from apis import legacy, processing, versions
from apis.kubeyaml import BadInput
from apis.loose import Json, mapping, mappings, text
from apis.shapes import FieldError
from controller.gateway import refusals, work
from controller.gateway.calls import Call, answer_with
from controller.gateway.upstream import MAX_WARNINGS
from controller.kube.resources import TEMPLATES

PROCESSED = replace(TEMPLATES.public, plural="processedtemplates")
_GROUPS = {
    **dict.fromkeys(("ImageStreamTag", "ImageStreamImport"), "image"),
    **dict.fromkeys(("Project", "ProjectRequest"), "project"),
    **dict.fromkeys(("Build", "BuildConfig"), "build"),
    "Route": "route",
}


async def create(call: Call) -> web.Response:
    template = await call.object_body()
    # A small Template can expand to a large one.
    work.expect_much()
    result, warnings = await work.run(process, template)
    for message in islice(warnings, MAX_WARNINGS):
        call.warn(message[:500])
    return await answer_with(lambda: result, 201)


def process(template: Json) -> tuple[Json, list[str]]:
    """The Template with its objects filled in, and the warnings. Raises a 422."""
    name, parameters = (
        text(mapping(template.get("metadata")).get("name")),
        mappings(template.get("parameters")),
    )
    warnings: list[str] = []
    try:
        processed = processing.process(template, {}, warnings.append, may_be_empty=True)
    except processing.MissingValues as error:
        raise refusals.invalid(PROCESSED, name, _required(parameters, set(error.names))) from None
    except BadInput as error:
        raise refusals.invalid(PROCESSED, name, [FieldError("template", str(error))]) from None
    for obj in mappings(processed.objects):
        _modernise(obj)
    # `oc new-app` prints the generated values from here.
    filled = [
        each | {"value": processed.generated[each["name"]]} if each["name"] in processed.generated else each
        for each in parameters
    ]
    header = {"apiVersion": PROCESSED.api_version, "kind": PROCESSED.kind}
    result = {"objects": processed.objects, "parameters": filled, "message": processed.message}
    return template | header | result, warnings


def _modernise(obj: Json) -> None:
    """As on OpenShift, a kind gets its group: `oc` would stop at a DeploymentConfig in `v1`."""
    version, kind = text(obj.get("apiVersion")), text(obj.get("kind"))
    if version == "v1" and kind in _GROUPS:
        obj["apiVersion"] = f"{_GROUPS[kind]}.openshift.io/v1"
    # A project stays one, since few of those who may request it may create a namespace.
    elif version not in ("", versions.RBAC_VERSION) and kind and not kind.startswith("Project"):
        legacy.upgrade(obj)


def _required(parameters: list[Json], missing: set[str]) -> list[FieldError]:
    """In OpenShift's words, which scripts look for."""
    return [
        FieldError(
            f"template.parameters[{index}]",
            f"parameter {name} is required and must be specified; pass -p {name}=VALUE",
        )
        for index, name in enumerate(parameter["name"] for parameter in parameters)
        if name in missing
    ]
