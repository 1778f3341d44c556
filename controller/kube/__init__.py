"""API access: client, informers, work queue, conflict convergence, events and leader election."""
