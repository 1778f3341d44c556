from controller.kube import warnings


def test_texts_are_unquoted_and_split():
    headers = [r'299 - "unknown field \"spec.a\""', r'299 - "a, b", 299 - "c \\ d"', "no warning"]
    assert warnings.texts(headers) == ['unknown field "spec.a"', "a, b", r"c \ d"]


def test_only_an_unknown_field_has_a_path():
    assert [*map(warnings.unknown_field, ['unknown field "spec.a"', 'duplicate field "a"'])] == ["spec.a", ""]
