"""Public manifests, kept beside the repository and not in it."""

import re
from pathlib import Path

import pytest

from rollkeeper.manifests import convert, kinds, sources

DIRECTORY = Path(__file__).parents[3] / "shared" / "corpus"
needed = pytest.mark.skipif(not DIRECTORY.is_dir(), reason="the manifest corpus is not beside the repository")


def files():
    return sorted(DIRECTORY.glob("*/*"))


def required_values(file):
    """A plausible value for each required parameter that has none."""
    guesses = {"CPU": "100m", "MEMORY": "256Mi", "_KEY": "c2FtcGxl"}
    guesses |= dict.fromkeys(("HOSTNAME", "DOMAIN"), "sample.example.com")
    return {
        parameter["name"]: next(
            (value for word, value in guesses.items() if word in parameter["name"]), "sample"
        )
        for document in sources.parse(file.read_bytes(), lambda _: None)
        if document and kinds.is_template(document)
        for parameter in document.get("parameters", ())
        if parameter.get("required") and not parameter.get("value") and not parameter.get("generate")
    }


def converted(file, routes=convert.RouteHandling.UNASKED, **values):
    options = convert.Options(parameters=required_values(file) | values, routes=routes)
    return convert.convert(sources.read([str(file)]), options)


def with_routes():
    """The objects of each file that has a Route."""
    named = (file for file in files() if re.search(r"""kind"?: *["']?Route\b""", file.read_text()))
    return [converted(file, convert.RouteHandling.KEPT).objects for file in named]
