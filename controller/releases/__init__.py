"""ReleaseRules: which apply to a workload, their status, and what is known of signatures."""
