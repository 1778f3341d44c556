"""Label, annotation and object names. Users' scripts read the `openshift.io` ones, so they never change."""

APPS_GROUP = "apps.openshift.io"
IMAGE_GROUP = "image.openshift.io"
ROLLKEEPER_GROUP = "rollkeeper.io"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FIELD_MANAGER = "rollkeeper"

# A label on RCs; an annotation on RCs, application pods and the pods of a rollout.
CONFIG_NAME = "openshift.io/deployment-config.name"

# Labels on application pods.
CONFIG_LABEL = "deploymentconfig"
REVISION_LABEL = "deployment"

# Labels on hook and deployer pods.
DEPLOYER_POD_FOR = "openshift.io/deployer-pod-for.name"
DEPLOYER_POD_TYPE = "openshift.io/deployer-pod.type"

# The one label of a rehearsal pod. Its value is the RC's name.
REHEARSAL_FOR = "rollkeeper.io/rehearsal-for"

# Annotations on RCs.
VERSION = "openshift.io/deployment-config.latest-version"
SNAPSHOT = "openshift.io/encoded-deployment-config"
PHASE = "openshift.io/deployment.phase"
STATUS_REASON = "openshift.io/deployment.status-reason"
CANCELLED = "openshift.io/deployment.cancelled"
DESIRED_REPLICAS = "kubectl.kubernetes.io/desired-replicas"
FINAL_REPLICAS = "openshift.io/deployment.replicas"
DEPLOYER_POD_NAME = "openshift.io/deployer-pod.name"
DEPLOYER_CREATED_AT = "openshift.io/deployer-pod.created-at"
DEPLOYER_STARTED_AT = "openshift.io/deployer-pod.started-at"
DEPLOYER_COMPLETED_AT = "openshift.io/deployer-pod.completed-at"
UPDATE_SOURCE = "kubectl.kubernetes.io/update-source-id"
ORIGINAL_REPLICAS = "kubectl.kubernetes.io/original-replicas"
IGNORE_DEPLOYER = "deploy.openshift.io/deployer-pod.ignore"
PROGRESS = "rollkeeper.io/progress"
PROGRESS_SERIAL = "rollkeeper.io/progress-serial"
POLICY = "rollkeeper.io/policy"
APPROVED = "rollkeeper.io/approved"
SCALED_DOWN_AT = "rollkeeper.io/scaled-down-at"
NUDGE = "rollkeeper.io/nudge"
PROBATION = "rollkeeper.io/probation-seconds"
REJECTED_BY = "rollkeeper.io/rejected-by"
STANDS_IN = "rollkeeper.io/stands-in"

# Annotations on pods.
REVISION_NAME = "openshift.io/deployment.name"

# Keeps a hook or deployer pod in the API until its outcome is recorded on the RC.
OUTCOME_FINALIZER = "rollkeeper.io/record-outcome"

# Keeps a RolloutPolicy until its Services are unpinned.
UNPIN_FINALIZER = "rollkeeper.io/unpin-services"

# On a DC: JSON that maps `<namespace>/<stream>:<tag>` to the image that a rollback turned down.
REJECTED_IMAGES = "rollkeeper.io/rejected-images"
# On a DC, from when a dropped `spec.replicas` is put back until our claim to that field is given up.
SIZE_RESTORED = "rollkeeper.io/size-restored"

# On an annotated workload that a ReleaseRule selects: JSON of the images that it was given, and its holds.
RELEASE = "rollkeeper.io/release"

# On a ConfigMap or Secret: "false" keeps it out of revisions.
TRACK = "rollkeeper.io/track"
# On a revision's copy of one: a label with the DC's name, and an annotation with the original's.
COPY_FOR = "rollkeeper.io/config-copy-for"
COPY_OF = "rollkeeper.io/config-copy-of"
# From the gateway's answer to `oc rollout undo` until `oc` writes it back: the revision to return to.
ROLLBACK_TO = "rollkeeper.io/rollback-to"

# On a Notifier: `<its UID>/<nonce>` asks the controller for one test message.
NOTIFY_TEST = "rollkeeper.io/test"

# On what is made from a Route: a label, and the host as an annotation.
MADE_FROM_ROUTE = "rollkeeper.io/made-from-route"
ROUTE_HOST = "rollkeeper.io/route-host"
# On a reencrypt Route: the name in its backends' certificates.
BACKEND_HOSTNAME = "rollkeeper.io/backend-hostname"

# Values of the status-reason annotation.
CANCELLED_BY_USER = "cancelled by the user"
SUPERSEDED = "newer deployment was found running"

DEPLOYER_ACCOUNT = "deployer"
# A stream has no service account of its own, so this one stands for its namespace.
STREAM_ACCOUNT = "default"

# Stands for a deployer pod where `pre`, `mid` and `post` stand for hook pods.
DEPLOYER_POINT = "deploy"


def revision_name(config_name: str, version: int) -> str:
    return f"{config_name}-{version}"


def hook_pod_name(revision: str, point: str) -> str:
    return f"{revision}-hook-{point}"


def deployer_pod_name(revision: str) -> str:
    return f"{revision}-deploy"


def rehearsal_pod_name(revision: str) -> str:
    return f"{revision}-rehearsal"


def job_pod_name(revision: str, point: str) -> str:
    return deployer_pod_name(revision) if point == DEPLOYER_POINT else hook_pod_name(revision, point)
