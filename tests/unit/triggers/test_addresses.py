"""The address rule as a pure function. Nothing here opens a socket."""

import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triggers.addresses import HostList, address_refusal

NEVER, IF_NAMED, ALWAYS = (False, False), (False, True), (True, True)


@pytest.mark.parametrize(
    ("address", "verdicts"),
    [
        pytest.param("169.254.169.254", NEVER, id="link-local"),
        pytest.param("fe80::1%eth0", NEVER, id="link-local IPv6 with a zone"),
        pytest.param("::ffff:169.254.169.254", NEVER, id="link-local mapped into IPv6"),
        pytest.param("64:ff9b::a9fe:a9fe", NEVER, id="link-local through NAT64"),
        pytest.param("2002:a9fe:a9fe::", NEVER, id="link-local through 6to4"),
        pytest.param("fd00:ec2::254", NEVER, id="metadata on IPv6"),
        pytest.param("0.0.0.0", NEVER, id="unspecified"),
        pytest.param("224.0.0.1", NEVER, id="multicast"),
        pytest.param("2852039166", NEVER, id="an address as one number"),
        pytest.param("127.0.0.1", IF_NAMED, id="loopback"),
        pytest.param("::1", IF_NAMED, id="loopback IPv6"),
        pytest.param("10.96.0.1", IF_NAMED, id="private"),
        pytest.param("100.64.0.1", IF_NAMED, id="carrier-grade NAT"),
        pytest.param("fd12::1", IF_NAMED, id="unique local"),
        pytest.param("::ffff:10.0.0.1", IF_NAMED, id="private mapped into IPv6"),
        pytest.param("93.184.216.34", ALWAYS, id="public"),
        pytest.param("2606:2800:220:1::1", ALWAYS, id="public IPv6"),
    ],
)
def test_addresses(address, verdicts):
    assert tuple(not address_refusal(address, named=named) for named in (False, True)) == verdicts


@given(st.ip_addresses(network="169.254.0.0/16"), st.sampled_from(["", "::ffff:", "64:ff9b::"]))
def test_no_spelling_of_a_link_local_address_passes(address, prefix):
    assert address_refusal(str(ipaddress.ip_address(f"{prefix}{address}")), named=True)


@pytest.mark.parametrize(
    ("entry", "host", "allowed"),
    [
        pytest.param("reg.test", "REG.test.:443", True, id="another spelling"),
        pytest.param("reg.test", "reg.test:5000", False, id="another port"),
        pytest.param("reg.test", "a.reg.test", False, id="a subdomain"),
        pytest.param("reg.test", "reg.test.other.test", False, id="a prefix"),
        pytest.param("*.reg.test", "a.b.reg.test", True, id="wildcard"),
        pytest.param("*.reg.test", "myreg.test", False, id="wildcard and a longer label"),
        pytest.param("*.reg.test", "a.reg.test:5000", False, id="wildcard and another port"),
        pytest.param("docker.io", "registry-1.docker.io", True, id="Docker Hub's API"),
        pytest.param("docker.io", "auth.docker.io", True, id="Docker Hub's tokens"),
        pytest.param("*.docker.io", "registry-1.docker.io", True, id="Docker Hub by wildcard"),
    ],
)
def test_host_lists(entry, host, allowed):
    assert HostList.parse([entry]).allows(host) == allowed


def test_a_star_allows_every_host_but_names_none():
    hosts = HostList.parse(["*"])
    assert hosts.allows("reg.test")
    assert not hosts.names("reg.test")


@pytest.mark.parametrize(
    ("entry", "host", "is_named"),
    [
        ("127.0.0.1:*", "127.0.0.1:8080", True),
        ("127.0.0.1:*", "127.0.0.1", True),
        ("127.0.0.1:*", "127.0.0.10:8080", False),
        ("[::1]:*", "[::1]:8080", True),
        ("*.ops.svc:*", "alerts.ops.svc.cluster.local:9093", True),
        ("*.ops.svc:*", "alertsops.svc:9093", False),
        ("*.ops.svc", "alerts.ops.svc:9093", False),
    ],
)
def test_an_entry_for_any_port(entry, host, is_named):
    assert HostList.parse([entry], any_port=True).names(host) == is_named


@pytest.mark.parametrize(("entry", "any_port"), [("a.test:*", False), ("*:*", True), ("a.test:80:*", True)])
def test_any_port_must_be_asked_for_and_follow_a_host(entry, any_port):
    with pytest.raises(ValueError, match="each entry must be"):
        HostList.parse([entry], any_port=any_port)
