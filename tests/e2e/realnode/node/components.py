"""The command line of each of the node's processes."""

import json
import resource
from pathlib import Path

from msgspec.structs import replace

from rollkeeper.sandbox import components
from rollkeeper.sandbox.processes import Command
from tests.e2e.realnode.node.state import CNI_PLUGINS, NODE_ADDRESS, POD_NETWORK, SERVICE_NETWORK

_CONTAINERD_SOCKET = "/run/containerd/containerd.sock"


def etcd(node):
    return _with_flags(components.etcd(node), {"--data-dir": "/run/etcd"})


def apiserver(node):
    flags = {
        "--bind-address": "0.0.0.0",
        "--advertise-address": NODE_ADDRESS,
        "--service-cluster-ip-range": SERVICE_NETWORK,
        "--endpoint-reconciler-type": None,
        "--disable-admission-plugins": None,
        # As strict as OpenShift about who may set owner references.
        "--enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
    }
    return _with_flags(components.apiserver(node), flags)


def controller_manager(node):
    flags = {
        "--controllers": "*",
        "--service-account-private-key-file": node.secret("service-accounts.key"),
        "--flex-volume-plugin-dir": "/run/volume-plugins",
    }
    return _with_flags(components.controller_manager(node), flags)


def scheduler(node):
    flags = [f"--kubeconfig={node.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
    return Command([node.program("kube-scheduler"), *flags])


def containerd(node):
    bridge = {
        "type": "bridge",
        "bridge": "cni0",
        "isGateway": True,
        "hairpinMode": True,
        "ipam": {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": SERVICE_NETWORK}]},
    }
    network = _write(node, "cni/pods.conflist", {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]})
    config = f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{node.registry}/pause:1"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni.bin_dir = "{CNI_PLUGINS}"
        cni.conf_dir = "{network.parent}"
        registry.mirrors."{node.registry}".endpoint = ["http://{node.registry}"]
    """
    return Command(["containerd", f"--config={_write(node, 'containerd.toml', config)}"])


def kubelet(node):
    signals = ("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available")
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{_CONTAINERD_SOCKET}",
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": False,
        "failSwapOn": False,
        "protectKernelDefaults": True,
        "resolvConf": "",
        "evictionHard": dict.fromkeys(signals, "0%"),
        "imageGCHighThresholdPercent": 100,
        "volumePluginDir": "/run/volume-plugins",
        "oomScoreAdj": _oom_score(),
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[0],
        "serializeImagePulls": False,
        "registryPullQPS": 0,
        "tlsCertFile": str(node.secret("serving.crt")),
        "tlsPrivateKeyFile": str(node.secret("serving.key")),
        # Acceptable only because nothing outside the network namespace can reach it.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
    }
    flags = [f"--config={_write(node, 'kubelet.json', config)}", f"--kubeconfig={node.kubeconfig}"]
    return Command([node.program("kubelet"), *flags, f"--node-ip={NODE_ADDRESS}"])


def proxy(node):
    config = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": str(node.kubeconfig)},
        "mode": "iptables",
        "clusterCIDR": POD_NETWORK,
        "oomScoreAdj": _oom_score(),
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }
    return Command([node.program("kube-proxy"), f"--config={_write(node, 'kube-proxy.json', config)}"])


def _with_flags(command, flags):
    """The sandbox's command with some flags replaced, or dropped where the value is None."""
    kept = [word for word in command.argv if word.partition("=")[0] not in flags]
    return replace(command, argv=kept + [f"{name}={value}" for name, value in flags.items() if value])


def _oom_score():
    """Lowering it takes a capability that root may lack."""
    return int(Path("/proc/self/oom_score_adj").read_text())


def _write(node, name, content):
    file = node.directory / "config" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return file
