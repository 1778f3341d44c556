"""What the user may do, as the API server tells it."""

from apis.loose import mapping
from apis.meta import Object
from controller.kube import decoding
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.resources import ACCESS_REVIEWS, CONFIGS, PROJECTS, Resource
from rollkeeper.errors import EXIT_USAGE, UserError

# Each costs five watches.
MAX_NAMESPACES = 40

_OWN_REVIEWS = Resource(ACCESS_REVIEWS.group, "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview")


async def may(client: Client, verb: str, resource: Resource, namespace: str = "", name: str = "") -> bool:
    wanted = {"verb": verb, "group": resource.group, "resource": resource.plural}
    spec = {"resourceAttributes": wanted | {"namespace": namespace, "name": name}}
    answer = decoding.decode(await client.create(_OWN_REVIEWS, "", {"spec": spec}), dict)
    return mapping(answer.get("status")).get("allowed") is True


async def namespaces(client: Client, asked_for: tuple[str, ...], home: str) -> tuple[str, ...]:
    """Those to show, where none means all: as asked, or all, or the user's projects, or the context's."""
    if not asked_for and await may(client, "list", CONFIGS):
        return ()
    found = tuple(sorted(set(asked_for or await _projects(client) or (home,))))
    if len(found) > MAX_NAMESPACES:
        raise UserError(
            f"the console can follow {MAX_NAMESPACES} single namespaces, and this would be {len(found)}; "
            "name fewer with -n, or use an account that may list DeploymentConfigs in the whole cluster",
            exit_code=EXIT_USAGE,
        )
    return found


async def _projects(client: Client) -> list[str]:
    try:
        return [project.metadata.name for project in await client.list_all(PROJECTS, "", Object)]
    except ApiError:
        # Projects are optional, and the gateway may be down.
        return []
