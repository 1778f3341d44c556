"""Label selectors."""

from apis.loose import Json, items, mapping, mappings, text


def selects(selector: Json, labels: Json) -> bool:
    """For a LabelSelector."""
    return all(
        labels.get(key) == value for key, value in mapping(selector.get("matchLabels")).items()
    ) and all(_holds(term, labels) for term in mappings(selector.get("matchExpressions")))


def _holds(term: Json, labels: Json) -> bool:
    key, operator = text(term.get("key")), text(term.get("operator"))
    if operator in ("Exists", "DoesNotExist"):
        return (key in labels) == (operator == "Exists")
    return (key in labels and labels[key] in items(term.get("values"))) == (operator == "In")
