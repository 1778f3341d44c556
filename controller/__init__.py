"""What runs in the cluster, and all of its I/O."""
