"""The I/O of a `tagImages` hook: points ImageStream tags at the images that were rolled out."""

from functools import partial

from apis import names, patches
from apis.meta import Json
from controller.kube import resources
from controller.kube.converge import converge
from controller.kube.errors import ApiError, Conflict, Unavailable
from controller.runtime import Runtime
from strategies.actions import TagImages
from strategies.steps import SetTags


async def tag_images(runtime: Runtime, namespace: str, hook: SetTags | TagImages) -> str:
    """Tries every tag and returns what was refused. A conflict or an outage raises, to be retried."""
    errors = []
    for target_namespace, tag_name, image in hook.tags:
        accounts = dict.fromkeys((names.DEPLOYER_ACCOUNT, hook.account))
        verdicts = [
            await runtime.access.may_write_tag(namespace, a, target_namespace, tag_name) for a in accounts
        ]
        if not any(verdicts):
            errors.append(
                f"cannot tag {target_namespace}/{tag_name}: service account "
                f"{namespace}/{names.DEPLOYER_ACCOUNT} may not update imagestreamtags there; "
                f"bind it to the ClusterRole system:deployer in namespace {target_namespace}"
            )
            continue
        try:
            attempt = partial(_write_tag, runtime, target_namespace, tag_name, image)
            await converge(attempt, resource=resources.STREAMS.plural)
        except (Conflict, Unavailable):
            raise
        except ApiError as error:
            errors.append(f"cannot tag {target_namespace}/{tag_name}: {error.message}")
    return "; ".join(errors)


async def _write_tag(runtime: Runtime, namespace: str, tag_name: str, image: str) -> None:
    name, _, tag = tag_name.partition(":")
    # Generation 0 asks for an import even if the source is as before, since the head may have moved on.
    entry: Json = {"name": tag or "latest", "from": {"kind": "DockerImage", "name": image}, "generation": 0}
    stream = await runtime.client.get(resources.STREAMS, namespace, name, dict)
    if stream is None:
        body = {"metadata": {"name": name}, "spec": {"tags": [entry]}}
        await runtime.writer.create(resources.STREAMS, namespace, body)
        return
    tags = (stream.get("spec") or {}).get("tags") or []
    if entry not in tags:
        kept = [other for other in tags if other.get("name") != entry["name"]]
        patch = patches.merge_at_version(
            stream["metadata"]["resourceVersion"], {"spec": {"tags": [*kept, entry]}}
        )
        await runtime.writer.patch(resources.STREAMS, namespace, name, patch)
