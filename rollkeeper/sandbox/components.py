"""The command line of each sandbox process."""

import json
import platform
import sys

from rollkeeper.sandbox.certificates import FRONT_PROXY_NAME
from rollkeeper.sandbox.processes import Command
from rollkeeper.sandbox.state import GATEWAY_ACCOUNT, SYSTEM_NAMESPACE, Sandbox

PORT_NAMES = (
    "etcd",
    "etcd-peer",
    "apiserver",
    "registry",
    "node",
    "metrics",
    "webhook",
    "gateway",
    "gateway-metrics",
)

_KUBE_CONTROLLERS = (
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "endpoint",
    "endpointslice",
    "garbagecollector",
    "horizontalpodautoscaling",
    "job",
    "namespace",
    "pvc-protection",
    "replicaset",
    "replicationcontroller",
    "resourcequota",
    "root-ca-cert-publisher",
    "serviceaccount",
    "statefulset",
)


def etcd(sandbox: Sandbox) -> Command:
    clients, peers = f"http://{sandbox.address('etcd')}", f"http://{sandbox.address('etcd-peer')}"
    argv = [
        sandbox.program("etcd"),
        f"--data-dir={sandbox.directory / 'data' / 'etcd'}",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
        # A lone member still waits out one election before it serves.
        "--heartbeat-interval=50",
        "--election-timeout=250",
        "--logger=zap",
        "--log-level=error",
    ]
    # etcd 3.4 refuses to start on Arm without this.
    env = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() == "aarch64" else {}
    return Command(argv, env, ready_url=f"{clients}/health")


def apiserver(sandbox: Sandbox) -> Command:
    secret = sandbox.secret
    argv = [
        sandbox.program("kube-apiserver"),
        f"--etcd-servers=http://{sandbox.address('etcd')}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={sandbox.ports['apiserver']}",
        # Endpoints may not hold a loopback address.
        "--endpoint-reconciler-type=none",
        # With etcd 3.4, a watch with no resourceVersion would fail with "Too large resource version".
        "--feature-gates=WatchList=false",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--authorization-mode=RBAC",
        f"--token-auth-file={secret('tokens.csv')}",
        f"--client-ca-file={sandbox.ca_file}",
        f"--tls-cert-file={secret('serving.crt')}",
        f"--tls-private-key-file={secret('serving.key')}",
        f"--service-account-issuer={sandbox.server}",
        f"--service-account-key-file={secret('service-accounts.key')}",
        f"--service-account-signing-key-file={secret('service-accounts.key')}",
        f"--requestheader-client-ca-file={secret('front-proxy-ca.crt')}",
        f"--requestheader-allowed-names={FRONT_PROXY_NAME}",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        f"--proxy-client-cert-file={secret(f'{FRONT_PROXY_NAME}.crt')}",
        f"--proxy-client-key-file={secret(f'{FRONT_PROXY_NAME}.key')}",
        f"--kubelet-certificate-authority={sandbox.ca_file}",
        f"--kubelet-client-certificate={secret('kubelet-client.crt')}",
        f"--kubelet-client-key={secret('kubelet-client.key')}",
        "--kubelet-preferred-address-types=InternalIP",
        # No node lifecycle controller runs to lift the not-ready taint.
        "--disable-admission-plugins=TaintNodesByCondition",
        "--enable-priority-and-fairness=false",
        "--max-requests-inflight=2000",
        "--max-mutating-requests-inflight=2000",
        "--shutdown-watch-termination-grace-period=1s",
        "--profiling=false",
    ]
    return Command(argv, {"GOGC": "200"}, f"{sandbox.server}/readyz", str(sandbox.ca_file))


def controller_manager(sandbox: Sandbox) -> Command:
    argv = [
        sandbox.program("kube-controller-manager"),
        f"--kubeconfig={sandbox.kubeconfig}",
        f"--controllers={','.join(_KUBE_CONTROLLERS)}",
        f"--root-ca-file={sandbox.ca_file}",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=5000",
        "--kube-api-burst=10000",
        # As many workers as our controller has, for a fair benchmark.
        "--concurrent-deployment-syncs=32",
        "--horizontal-pod-autoscaler-sync-period=2s",
    ]
    return Command(argv)


def registry(sandbox: Sandbox) -> Command:
    ready_url = f"http://{sandbox.registry}/v2/"
    if not sandbox.distribution:
        argv = [sandbox.program("crane"), "registry", "serve", f"--address={sandbox.registry}"]
        return Command(argv, ready_url=ready_url)
    endpoint = {
        "name": "rollkeeper",
        "url": sandbox.webhook_url,
        "headers": {"Authorization": [f"Bearer {sandbox.token('webhook')}"]},
        "timeout": "5s",
        "threshold": 1,
        "backoff": "1s",
        "ignoredmediatypes": ["application/octet-stream"],
        "ignore": {"actions": ["pull", "mount"]},
    }
    config = {
        "version": "0.1",
        # At level info it logs the notification headers, and with them the token.
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {
            "filesystem": {"rootdirectory": str(sandbox.directory / "data" / "registry")},
            "delete": {"enabled": True},
        },
        "http": {"addr": sandbox.registry},
        "notifications": {"endpoints": [endpoint]},
    }
    file = sandbox.secret("registry.yaml")
    file.write_text(json.dumps(config, indent=2))
    return Command([sandbox.distribution, "serve", str(file)], ready_url=ready_url)


def node(sandbox: Sandbox) -> Command:
    argv = [sys.executable, "-m", "rollkeeper.sandbox.node", sandbox.path]
    return Command(argv, ready_url=f"https://{sandbox.address('node')}/healthz", ca_file=str(sandbox.ca_file))


def controller(settings: dict[str, str], *flags: str) -> Command:
    ready_url = f"http://{settings['ROLLKEEPER_METRICS_ADDRESS']}/readyz"
    return Command([sys.executable, "-m", "rollkeeper", "run", *flags], settings, ready_url)


def gateway(sandbox: Sandbox, *flags: str) -> Command:
    """A later flag overrides these settings."""
    settings = {
        "ROLLKEEPER_KUBECONFIG": str(sandbox.kubeconfig_of(GATEWAY_ACCOUNT)),
        "ROLLKEEPER_LISTEN_ADDRESS": sandbox.address("gateway"),
        "ROLLKEEPER_METRICS_ADDRESS": sandbox.address("gateway-metrics"),
        "ROLLKEEPER_SERVICE_NAMESPACE": SYSTEM_NAMESPACE,
        "ROLLKEEPER_SERVICE_PORT": str(sandbox.ports["gateway"]),
        "ROLLKEEPER_DRAIN_SECONDS": "0",
        "ROLLKEEPER_TEMPLATES": "true",
        "ROLLKEEPER_PROJECTS": "true",
        "ROLLKEEPER_ROUTE_DOMAIN": sandbox.route_domain,
        **sandbox.registry_settings(),
    }
    ready_url = f"http://{sandbox.address('gateway-metrics')}/readyz"
    return Command([sys.executable, "-m", "rollkeeper", "gateway", *flags], settings, ready_url)
