"""Tag rules: which tag of a repository a spec tag follows.

Every reader of a stream imports `rule`, which is light. `choice` and `ranges` load RE2 and node-semver.
"""
