"""`imagestreamimages`: an image in a stream's history, named `STREAM@DIGEST`."""

import msgspec
from aiohttp import web

from apis import names
from apis.imagestream import API_VERSION, ImageStream
from controller.gateway import refusals, tagviews, work
from controller.gateway.calls import Call, answer_with
from controller.gateway.metadata import Describer
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import Upstream
from controller.kube.resources import STREAMS, Resource
from triggers import history

IMAGES = Resource(names.IMAGE_GROUP, "v1", "imagestreamimages", "ImageStreamImage")


async def get(upstream: Upstream, call: Call, describer: Describer | None = None) -> web.Response:
    full_name, namespace = call.target.name, call.target.namespace
    name, _, prefix = full_name.partition("@")
    if not (name and prefix):
        raise Refusal(400, f"{full_name!r} is not an ImageStreamImage's name; write it like web@sha256:...")
    stream = await upstream.find(STREAMS, namespace, name)
    if stream is None:
        raise refusals.not_found(IMAGES, full_name)
    found = await work.run(lambda: history.find(msgspec.convert(stream, ImageStream), name, f"@{prefix}"))
    if isinstance(found, history.Failure):
        raise (
            Refusal(400, found.message)
            if found.reason == "Invalid"
            else refusals.not_found(IMAGES, full_name)
        )
    items = (item for entry in tagviews.status_tags(stream) for item in entry.get("items") or ())
    item = next(item for item in items if item.get("image") == found.digest)
    metadata = {"name": full_name, "namespace": namespace, "creationTimestamp": item.get("created")}
    image = tagviews.image(item)
    if describer:
        image = await describer.of_stream(call, stream, image)
    return await answer_with(
        lambda: {"kind": IMAGES.kind, "apiVersion": API_VERSION, "metadata": metadata, "image": image}
    )
