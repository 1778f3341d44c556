"""The aggregated API that `oc` needs."""
