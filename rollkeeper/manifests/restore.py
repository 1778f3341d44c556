"""The status that gives a restored ImageStream its old tags back."""

import msgspec

from apis.imagestream import ImageStream
from apis.loose import Json, mappings
from triggers import sources


def stream_status(exported: Json, generation: int) -> Json:
    """`generation` is the one that the stream will have once its spec is written.

    Each head is recorded as its spec tag's answer. Otherwise the importer would ask the source again,
    and a tag that has moved there since, such as `postgres:16`, would turn the restore into a rollout.
    An export from Rollkeeper also says what each source last answered. That differs from the head if a
    promotion or a push has overridden it, and would otherwise count as news.
    """
    tags = [
        {"tag": tag["tag"], "items": [{**item, "generation": generation} for item in mappings(tag["items"])]}
        for tag in exported["status"]["tags"]
        if tag.get("tag") and tag.get("items")
    ]
    stream = msgspec.convert({**exported, "status": {"tags": tags}}, ImageStream)
    observed = {entry["tag"]: entry for entry in exported["status"].get("observedTags", ()) if "tag" in entry}
    for tag, source in sources.sources(stream).items():
        if head := stream.head(tag):
            answer = {"tag": tag, "imported": head.docker_image_reference, **observed.get(tag, {})}
            observed[tag] = {**answer, "source": source.identity, "generation": generation}
            if source.rule and head.chosen_tag:
                # The new registry may not have that version yet, and the rule must not go down meanwhile.
                observed[tag]["chosenTag"] = head.chosen_tag
    return {"tags": tags, "observedTags": [observed[tag] for tag in sorted(observed)]}
