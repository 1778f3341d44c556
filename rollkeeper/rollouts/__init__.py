"""Seeing and steering rollouts from the command line.

`reading`, `following` and `steering` call the cluster, and `display` prints. The rest is pure, and
what they show comes from `controller.summary`.
"""
