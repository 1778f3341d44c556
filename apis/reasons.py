"""Reasons of a DC's `Progressing` condition. Users alert on them, and `oc rollout status` reads them."""

# As on OpenShift.
CREATED = "NewReplicationControllerCreated"
UPDATED = "ReplicationControllerUpdated"
COMPLETE = "NewReplicationControllerAvailable"
FAILED = "ProgressDeadlineExceeded"
CANCELLED = "RolloutCancelled"
CREATE_ERROR = "ReplicationControllerCreateError"
PAUSED = "DeploymentConfigPaused"

# Rollkeeper's own.
PENDING = "RolloutPending"
WAITING_FOR_IMAGE = "WaitingForImage"
RESTORING = "WaitingForRestore"
INVALID = "InvalidConfig"
HELD = "ReleaseHeld"

# Also on `PolicyValid`, and on a RolloutPolicy's own `Valid`.
INVALID_POLICY = "InvalidPolicy"
SERVICE_CONFLICT = "ServiceConflict"
NO_CONFIG = "NoDeploymentConfig"

# Only on `Reconciling` and `Stalled`, which otherwise repeat the reason of `Progressing`.
AWAITING_APPROVAL = "AwaitingApproval"
TIMED_HOLD = "TimedHold"
IMPORTING = "ImportingImage"
NOT_IMPORTED = "ImportFailed"
NOT_ROLLED_OUT = "NotRolledOut"
PODS_UNAVAILABLE = "PodsUnavailable"
ON_PROBATION = "OnProbation"

UNDER_WAY = (PENDING, CREATED, UPDATED)
WAITING = (WAITING_FOR_IMAGE, RESTORING)
