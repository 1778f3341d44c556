"""`rollkeeper assess`: for each app, what moves from OpenShift as it is, and what needs work."""
