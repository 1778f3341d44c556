import pytest
from multidict import CIMultiDict

from controller.gateway.identity import FrontProxy
from controller.gateway.refusals import Refusal

HEADERS = CIMultiDict(
    [
        ("X-Remote-User", "dev"),
        ("X-Remote-Group", "a"),
        ("X-Remote-Group", "b"),
        ("X-Remote-Uid", "1"),
        ("X-Remote-Extra-Example.test%2fscope", "read"),
    ]
)


def certificate(name):
    return {"subject": ((("commonName", name),),)}


def test_the_front_proxy_names_the_user():
    user = FrontProxy("", ("proxy",)).authenticate(certificate("proxy"), HEADERS)
    extra = {"example.test/scope": ["read"]}
    assert user.review_subject() == {"user": "dev", "groups": ["a", "b"], "uid": "", "extra": extra}
    assert FrontProxy(sends_uid=True).authenticate(certificate("any"), HEADERS).uid == "1"


@pytest.mark.parametrize(
    ("allowed", "peer", "headers"),
    [
        ((), None, HEADERS),
        (("proxy",), certificate("other"), HEADERS),
        ((), certificate("proxy"), CIMultiDict()),
    ],
    ids=["no certificate", "another name", "no user"],
)
def test_nobody_else_does(allowed, peer, headers):
    with pytest.raises(Refusal) as refusal:
        FrontProxy("", allowed).authenticate(peer, headers)
    assert refusal.value.code == 401
