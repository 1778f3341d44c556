import pytest
from yarl import URL

from controller.images import redirects
from controller.images.repository import Repository
from controller.images.transport import join

ASKED = URL("https://reg.test/v2/acme/shop/web/manifests/v1")
OWN, OTHER = "reg.test/acme/shop/web", "reg.test/acme/bank/web"

# The location; whether a tenant's credential follows, and a lent one; the repository; whether plainly so.
CASES = {
    "another tag": ("v2", True, True, OWN, False),
    "a blob": ("/v2/acme/shop/web/blobs/sha256:ab?x=1", True, True, OWN, False),
    "a neighbour": ("/v2/acme/bank/web/manifests/v1", True, False, OTHER, True),
    "a longer name": ("/v2/acme/shop/web2/manifests/v1", True, False, f"{OWN}2", True),
    "dots": (f"{ASKED}/../../../../bank/web/manifests/v1", True, False, OTHER, False),
    "encoded dots": ("%2e%2e/%2E%2E/%2e%2e/bank/web/manifests/v1", True, False, OTHER, False),
    "encoded slashes": ("x%2f..%2f..%2f..%2f..%2fbank%2fweb%2fmanifests%2fv1", True, False, OTHER, False),
    "encoded twice": ("/v2/acme/%2562ank/web/manifests/v1", True, False, OTHER, False),
    "capitals": ("/V2/Acme/BANK/web/manifests/v1", True, False, OTHER, False),
    "doubled slashes": ("https://reg.test//v2/acme//bank/web/manifests/v1", True, False, OTHER, False),
    "no repository": ("/storage/acme/bank/web", True, False, None, False),
    "plain HTTP": (str(ASKED.with_scheme("http")), False, False, OWN, True),
    "another host": ("https://cdn.test/v2/app/manifests/v1", False, False, "cdn.test/app", True),
}


@pytest.mark.parametrize(("location", "tenants", "lent", "repository", "is_plain"), CASES.values(), ids=CASES)
def test_where_a_redirect_leads(location, tenants, lent, repository, is_plain):
    url = join(ASKED, location)
    assert redirects.is_home(Repository("reg.test", "acme/shop/web"), ASKED, url) == tenants
    assert redirects.is_home(Repository("reg.test", "acme/shop/web", lent=True), ASKED, url) == lent
    found = redirects.repository_at(url)
    assert (found and found.repository) == repository
    assert redirects.moved_to(ASKED, url) == (found if is_plain else None)
