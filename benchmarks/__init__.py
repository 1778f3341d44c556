"""`make bench`: Rollkeeper beside its peers, on one sandbox, in one run."""
