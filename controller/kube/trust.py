"""Which certificates are accepted: those that Go accepts, and so kubectl and the API server."""

import ssl


def like_go(context: ssl.SSLContext) -> ssl.SSLContext:
    """Changes `context` and returns it."""
    # Any certificate in the bundle is an anchor. OpenSSL would go on to look for a self-signed root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # On by default since Python 3.13. It refuses older clusters' certificates, which lack key identifiers.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
