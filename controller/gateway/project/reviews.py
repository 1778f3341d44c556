"""OpenShift's flat SubjectAccessReview. `oc login` fails without it for a user who has no project."""

from aiohttp import web

from apis.loose import without_nulls
from apis.meta import View
from controller.gateway.calls import Call, answer, typed
from controller.gateway.upstream import Upstream
from controller.kube.resources import ACCESS_REVIEWS, AUTHORIZATION_GROUP, NAMESPACES, PROJECTS, Resource

_OWN_REVIEWS = Resource(ACCESS_REVIEWS.group, "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview")


class _Review(View, frozen=True, rename={"group": "resourceAPIGroup", "name": "resourceName"}):
    namespace: str = ""
    verb: str = ""
    group: str = ""
    resource: str = ""
    name: str = ""
    path: str = ""
    user: str = ""
    groups: tuple[str, ...] = ()


async def create(upstream: Upstream, call: Call) -> web.Response:
    """The caller asks Kubernetes, so a question about someone else takes Kubernetes' own right."""
    review = typed(without_nulls(await call.object_body()), _Review)
    resource, _, subresource = review.resource.partition("/")
    attributes = {key: getattr(review, key) for key in ("namespace", "verb", "group", "name")}
    if not review.group and resource in ("projects", "projectrequests"):
        # `oc login` asks by the group-less name that they once had.
        attributes["group"] = PROJECTS.group
    if (attributes["group"], resource, review.verb) == (PROJECTS.group, PROJECTS.plural, "get"):
        # `oc adm new-project` waits for this. RBAC's answer would not be ours.
        name = review.name or review.namespace
        attributes, resource = attributes | {"group": "", "namespace": name, "name": name}, NAMESPACES.plural
    spec = (
        {"nonResourceAttributes": {"verb": review.verb, "path": review.path}}
        if review.path
        else {"resourceAttributes": attributes | {"resource": resource, "subresource": subresource}}
    )
    others = {"user": review.user, "groups": review.groups} if review.user or review.groups else {}
    path = (ACCESS_REVIEWS if others else _OWN_REVIEWS).path()
    verdict, _ = await upstream.as_user(call, "POST", path, body={"spec": spec | others}, params={})
    header = {"apiVersion": f"{AUTHORIZATION_GROUP}/v1", "kind": "SubjectAccessReviewResponse"}
    return answer(header | {"namespace": review.namespace, **verdict["status"]}, 201)
