"""What the gateway serves for projects."""

from functools import partial

from controller.gateway.endpoint import Endpoint, Handler
from controller.gateway.project import reviews, rules
from controller.gateway.project.reads import ProjectReads
from controller.gateway.project.requests import REQUESTS, ProjectRequests
from controller.gateway.project.visibility import Visibility
from controller.gateway.project.writes import ProjectWrites
from controller.gateway.upstream import Upstream
from controller.kube.resources import AUTHORIZATION_GROUP, PROJECTS
from controller.serving import StartupError


def endpoints(upstream: Upstream, visibility: Visibility) -> dict[str, dict[str, Endpoint]]:
    """By group, then by resource."""
    settings = upstream.settings
    home = settings.service_namespace or upstream.client.connection.namespace
    reserved = (home, *settings.shared_image_namespaces, *settings.reserved_projects)
    try:
        requests = ProjectRequests(upstream, reserved, rules.parse_labels(settings.project_labels))
    except ValueError as error:
        raise StartupError(f"--project-labels: {error}") from None
    reads, writes = ProjectReads(upstream, visibility), ProjectWrites(upstream, reserved)
    projects: dict[str, Handler] = {
        "get": reads.get,
        "list": reads.list_all,
        "create": writes.create,
        "update": writes.change,
        "patch": writes.change,
        "delete": writes.delete,
    }
    return {
        PROJECTS.group: {
            # Its list is no list, so backup tools must not find that verb.
            REQUESTS.plural: Endpoint(
                REQUESTS.kind,
                {"list": requests.check, "create": requests.create},
                discovery={"verbs": ["create"]},
                namespaced=False,
            ),
            # The garbage collector follows what it can watch, and would meet each namespace's UID twice.
            PROJECTS.plural: Endpoint(
                PROJECTS.kind,
                projects | {"watch": reads.watch},
                discovery={"verbs": sorted(projects)},
                namespaced=False,
            ),
        },
        AUTHORIZATION_GROUP: {
            "subjectaccessreviews": Endpoint(
                "SubjectAccessReview", {"create": partial(reviews.create, upstream)}, namespaced=False
            )
        },
    }
