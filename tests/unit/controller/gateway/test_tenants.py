from contextlib import ExitStack

import pytest

from controller.gateway import tenants
from controller.gateway.identity import User
from controller.gateway.refusals import Refusal


def fill(stack, allowance, tenant):
    for count in range(100):
        try:
            stack.enter_context(allowance.used_by(tenant))
        except Refusal as refusal:
            assert refusal.code == 429
            return count
    pytest.fail("nothing was refused")


def test_a_lone_tenant_gets_everything_and_its_neighbour_still_gets_in():
    allowance = tenants.Allowance("watches", shared=10, assured=3)
    with ExitStack() as stack:
        assert [fill(stack, allowance, tenant) for tenant in "abc"] == [10, 3, 3]
    with ExitStack() as stack:
        assert fill(stack, allowance, "b") == 10


def test_requests_across_namespaces_count_against_their_user():
    with tenants.visit("", User("ann")) as ann, tenants.visit("", User("bob")) as bob:
        assert len({ann.tenant, bob.tenant, "ann", "bob"}) == 4
