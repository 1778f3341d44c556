"""Errors as the `Status` objects that Kubernetes clients expect."""

from collections.abc import Sequence

from apis.imagestream import TOO_LARGE, TOO_MANY_TAGS
from apis.loose import Json
from apis.shapes import FieldError
from controller.kube.resources import Resource

MAX_CAUSES = 20

_REASONS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "MethodNotAllowed",
    406: "NotAcceptable",
    409: "Conflict",
    413: "RequestEntityTooLarge",
    415: "UnsupportedMediaType",
    422: "Invalid",
    429: "TooManyRequests",
    503: "ServiceUnavailable",
    504: "Timeout",
}
_IMPORT_CODES = {
    "NotFound": 404,
    "Unauthorized": 401,
    "Forbidden": 403,
    "BadRequest": 400,
    "Invalid": 422,
    TOO_MANY_TAGS: 422,
    TOO_LARGE: 413,
}


class Refusal(Exception):
    def __init__(self, code: int, message: str, *, reason: str = "", details: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status: Json = {
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": message,
            "reason": reason or _REASONS.get(code, "InternalError"),
            "details": details or {},
            "code": code,
        }


def success(**fields: object) -> Json:
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", **fields}


def about(resource: Resource, name: str, code: int, predicate: str, reason: str = "") -> Refusal:
    subject = ".".join(filter(None, (resource.plural, resource.group)))
    details = {"name": name, "group": resource.group, "kind": resource.plural}
    return Refusal(code, f'{subject} "{name}" {predicate}', reason=reason, details=details)


def not_found(resource: Resource, name: str) -> Refusal:
    return about(resource, name, 404, "not found")


def stale(resource: Resource, name: str) -> Refusal:
    predicate = "cannot be changed: the object has been modified; read it again and repeat your change"
    return about(resource, name, 409, predicate)


def invalid(resource: Resource, name: str, errors: Sequence[FieldError]) -> Refusal:
    errors = errors[:MAX_CAUSES]
    causes = [{"reason": "FieldValueInvalid", "field": e.field, "message": e.message} for e in errors]
    return Refusal(
        422,
        f'{resource.kind}.{resource.group} "{name}" is invalid: {"; ".join(map(str, errors))}',
        details={"name": name, "group": resource.group, "kind": resource.kind, "causes": causes},
    )


def import_failure(reason: str, message: str) -> Json:
    """The status of one image or repository in an ImageStreamImport."""
    return Refusal(_IMPORT_CODES.get(reason, 500), message, reason=reason).status


def import_summary(images: Sequence[Json]) -> Json:
    if failed := sum("image" not in image for image in images):
        return import_failure("ImportFailed", f"{failed} of {len(images)} tags could not be imported")
    return success()
