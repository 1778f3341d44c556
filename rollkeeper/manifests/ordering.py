"""The order in which `convert` prints objects, for tools that apply a file from top to bottom. Pure."""

from apis.loose import Json
from rollkeeper.manifests import kinds, uses


def settings_first(objects: list[Json]) -> list[Json]:
    """ConfigMaps, Secrets, policies and rules move ahead of the first thing that rolls out beside them.

    A DC that arrived first would start with the old settings, or with no guard. All else keeps its place.
    """
    first: dict[str, int] = {}
    places = []
    for index, obj in enumerate(objects):
        namespace = uses.namespace_of(obj)
        if kinds.is_config(obj) or kinds.config_of_revision(obj) or uses.followed_tags(obj):
            first.setdefault(namespace, index)
        is_setting = kinds.is_settings(obj) or kinds.is_policy(obj) or kinds.is_rule(obj)
        places.append((first.get(namespace, index) if is_setting else index, not is_setting, index))
    return [objects[index] for _, _, index in sorted(places)]
