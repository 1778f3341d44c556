"""route.openshift.io: Routes, as `oc` needs them."""
