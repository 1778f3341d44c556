"""Stored Templates. The CRD holds and checks them; the gateway adds `oc`'s patches and columns."""

from apis.loose import Json, items, mapping, mappings, text
from controller.gateway import admission, tables, work
from controller.gateway.calls import Call
from controller.gateway.objects import Objects

_DESCRIPTION_WIDTH = 80


class StoredTemplates(Objects):
    def _layout(self) -> tables.Layout:
        return LAYOUT

    async def _admit(self, call: Call, wanted: Json, stored: Json | None) -> Json:
        self._check_identity(call, wanted)
        result = await work.run(admission.as_direct, self._resource, wanted, stored)
        if isinstance(wanted.get("objects"), list):
            # A null inside an object can mean something, such as an empty value in a Secret.
            result["objects"] = [obj for obj in wanted["objects"] if obj is not None]
        return result

    async def _validate(self, call: Call, result: Json, stored: Json | None) -> None:
        return


def _cells(template: Json, _now: float) -> list[str]:
    description = text(mapping(template["metadata"].get("annotations")).get("description")).partition("\n")[0]
    if len(description) > _DESCRIPTION_WIDTH:
        description = f"{description[: _DESCRIPTION_WIDTH - 3]}..."
    parameters = mappings(template.get("parameters"))
    unset = [parameter for parameter in parameters if not parameter.get("value")]
    blank = sum(not parameter.get("generate") for parameter in unset)
    state = f"{blank} blank" if blank else f"{len(unset)} generated" if unset else "all set"
    return [description, f"{len(parameters)} ({state})", str(len(items(template.get("objects"))))]


LAYOUT = tables.Layout(("Name", "Description", "Parameters", "Objects"), (), _cells)
