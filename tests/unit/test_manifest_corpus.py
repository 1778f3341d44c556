from rollkeeper.errors import UserError
from rollkeeper.manifests import convert, kubeyaml
from rollkeeper.manifests.sources import Source
from tests.unit import corpus

REAL_CAUSES = {
    "envoy-dc.yaml": "do not match the selector",
    "smtplogger-dc.yaml": "containers[0].env: is a map; write a list",
    "deployment-simple-sleep.yaml": "spec.selector: has no matchLabels",
    "motepair-deploymentconfig.yaml": "run helm template first",
}


@corpus.needed
def test_every_file_is_accepted_or_refused_with_its_real_cause():
    accepted, refused = 0, {}
    for file in corpus.files():
        try:
            objects = corpus.converted(file).objects
        except UserError as error:
            refused[file.name] = str(error)
            continue
        again = convert.convert([Source("output", kubeyaml.dump_all(objects).encode())], convert.Options())
        assert again.objects == objects, file
        accepted += 1
    assert refused.keys() == REAL_CAUSES.keys(), refused
    assert all(cause in refused[name] for name, cause in REAL_CAUSES.items()), refused
    assert (accepted, len(refused)) == (42, 4)
