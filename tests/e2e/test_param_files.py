"""`--param-file` warns exactly where the real `oc` reads another value."""

import json
import re

VALUES = [
    *("=abc#123", "=abc # note", '="a#b" # note', "='a#b#c'", "=it's#1", "=#a", "= #a", "=\ta", "=$HOME"),
    *(r'="a\tb"', r'="a\\b\n\"c\""', r'="\d"', r"='a\nb'", r"='a\\b'", r"=a\nb", "='a' # it's", '=" a "'),
    *(": a", ":a", ": a=b", "=a: b", ': "a # b"', ": a#b", ":"),
]


def test_the_warnings_match_what_oc_reads(ns, tmp_path):
    names = [f"P{index}" for index in range(len(VALUES))]
    data = {name: f"${{{name}}}" for name in names}
    template = {
        "apiVersion": "template.openshift.io/v1",
        "kind": "Template",
        "metadata": {"name": "t"},
        "parameters": [{"name": name} for name in names],
        "objects": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": data}],
    }
    file = tmp_path / "p.env"
    file.write_text("".join(f"{name}{value}\n" for name, value in zip(names, VALUES, strict=True)))
    flags = ("-f", "-", "--param-file", file, "-o", "json")
    runs = (
        ns.rollkeeper("convert", *flags, input=template),
        ns.oc("process", "--local", *flags, input=template),
    )
    ours, theirs = (json.loads(run.stdout)["items"][0]["data"] for run in runs)
    differing = {name for name in names if ours[name] != theirs[name]}
    assert differing and set(re.findall(r"line \d+: (P\d+): oc", runs[0].stderr)) == differing
    assert ns.rollkeeper("apply", "--strict", *flags[:4], input=template, check=False).returncode == 1
    assert ns.find(("v1", "ConfigMap"), "c") is None
