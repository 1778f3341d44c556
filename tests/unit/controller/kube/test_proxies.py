import pytest

from controller.kube.proxies import proxy_for

PROXY, OTHER = "http://proxy.invalid:3128", "http://other.invalid:3128"

VARIABLES = {
    "none": ("https://api.test", {}, None),
    "upper case": ("https://api.test", {"HTTPS_PROXY": PROXY}, PROXY),
    "lower case": ("https://api.test", {"https_proxy": PROXY}, PROXY),
    "upper case wins": ("https://api.test", {"HTTPS_PROXY": PROXY, "https_proxy": OTHER}, PROXY),
    "empty is unset": ("https://api.test", {"HTTPS_PROXY": "", "https_proxy": OTHER}, OTHER),
    "plain HTTP": ("http://api.test", {"HTTPS_PROXY": OTHER, "HTTP_PROXY": PROXY}, PROXY),
    "HTTP_PROXY is not for HTTPS": ("https://api.test", {"HTTP_PROXY": PROXY}, None),
    "HTTPS_PROXY is not for HTTP": ("http://api.test", {"HTTPS_PROXY": PROXY}, None),
    "ALL_PROXY is not read": ("https://api.test", {"ALL_PROXY": PROXY}, None),
    "no scheme": ("https://api.test", {"HTTPS_PROXY": "proxy.invalid:3128"}, PROXY),
    "SOCKS": ("https://api.test", {"HTTPS_PROXY": "socks5://s.invalid"}, "socks5://s.invalid"),
    "lower-case exemption": ("https://api.test", {"HTTPS_PROXY": PROXY, "no_proxy": "api.test"}, None),
    "upper-case exemption wins": (
        "https://api.test",
        {"HTTPS_PROXY": PROXY, "NO_PROXY": "other.test", "no_proxy": "api.test"},
        PROXY,
    ),
}


@pytest.mark.parametrize(("url", "environ", "proxy"), VARIABLES.values(), ids=VARIABLES)
def test_the_variable_follows_the_scheme(url, environ, proxy):
    assert proxy_for(url, environ) == proxy


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("localhost:6443", "", True),
        ("127.8.9.1", "", True),
        ("[::1]:6443", "", True),
        ("[::ffff:127.0.0.1]", "", True),
        ("api.corp.test", "*", True),
        ("10.0.0.1", "other.test, *", True),
        ("corp.test", "corp.test", True),
        ("api.corp.test", "corp.test", True),
        ("megacorp.test", "corp.test", False),
        ("api.corp.test", ".corp.test", True),
        ("corp.test", ".corp.test", False),
        ("a.b.corp.test", "*.corp.test", True),
        ("corp.test", "*.corp.test", False),
        ("api.corp.test", "api.*", False),
        ("API.corp.test", " other.test , Corp.Test ", True),
        ("corp.test", "corp.test:443", True),
        ("corp.test:6443", "corp.test:443", False),
        ("api.corp.test:6443", "*.corp.test:6443", True),
        ("bücher.test", "bücher.test", True),
        ("10.96.0.1", "10.96.0.1", True),
        ("10.96.0.1:6443", "10.96.0.1:443", False),
        ("10.96.0.1", "10.96.0.0/12", True),
        ("10.96.0.1", "10.96.7.7/12", True),
        ("10.112.0.1", "10.96.0.0/12", False),
        ("10.96.0.1", ".0.1,0.1", False),
        ("api.test", "0.0.0.0/0", False),
        ("[fd00::1]", "fd00::/8", True),
        ("[fd00::1]", "0.0.0.0/0", False),
        ("[fd00::1]", "fd00:0::1", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("[fd00::1]", "[fd00::1]:6443", False),
        ("api.test", ",:443,/,[,10.0.0.0/99,a b,https://api.test", False),
    ],
)
def test_no_proxy_exempts_what_it_does_in_go(host, no_proxy, direct):
    environ = {"HTTPS_PROXY": PROXY, "NO_PROXY": no_proxy}
    assert proxy_for(f"https://{host}/api", environ) == (None if direct else PROXY)
