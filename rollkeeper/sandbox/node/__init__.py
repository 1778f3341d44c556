"""A stand-in for the scheduler and the kubelet: it reports status, and runs nothing."""
