#!/bin/bash
# Seals the node's new namespaces off from the machine, then becomes the command that follows the work folder.
set -euo pipefail
work=$1
shift

if [ $$ != 1 ]; then
  echo "contain.sh remounts / and must be PID 1 of new namespaces; run 'make test-real-node'" >&2
  exit 1
fi

echo real-node > /proc/sys/kernel/hostname

# With -n, because mount would otherwise write its own records into the machine's /run.
mount -n -t tmpfs tmpfs /run
mkdir -p "$TMPDIR" "$HOME" /run/private "$work/var/lib" "$work/var/log"
mount -n --bind "$work/var/lib" /var/lib
mount -n --bind "$work/var/log" /var/log
: > /run/private/resolv.conf
if [ -e /etc/resolv.conf ]; then mount -n --bind /run/private/resolv.conf /etc/resolv.conf; fi

# The cgroup namespace makes our own cgroups the roots here, so that the pods' land below them.
mount -n -t sysfs -o ro sysfs /sys
mount -n -t tmpfs tmpfs /sys/fs/cgroup
while IFS=: read -r _ controllers _; do
  [ -n "$controllers" ] || continue
  folder=/sys/fs/cgroup/${controllers#name=}
  mkdir "$folder"
  mount -n -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
done < /proc/self/cgroup

# All but net are the machine's own settings.
for folder in /proc/sys/*; do
  [ "$folder" = /proc/sys/net ] || mount -n --bind -o ro "$folder" "$folder"
done
# The kubelet exits unless these read as it wants. It gets private files; the real ones stay as they are.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  name=${setting%=*}
  echo "${setting#*=}" > "/run/private/${name##*/}"
  mount -n --bind "/run/private/${name##*/}" "/proc/sys/$name"
done

mount -n --bind "$work" "$work"
# Without `bind` this would make the file system read-only for the whole machine.
mount -n -o remount,bind,ro /
mount -n --make-rshared /

# There is no default route and no link to the outside.
ip link set lo up
ip link add cni0 address 02:00:0a:f4:00:01 type bridge
ip address add 10.244.0.1/24 dev cni0
ip link set cni0 up
ip route add 10.96.0.0/24 dev cni0
echo 1 > /proc/sys/net/ipv4/ip_forward
echo 1 > /proc/sys/net/bridge/bridge-nf-call-iptables
# A packet for a Service that kube-proxy has no rule for yet is refused. If it left, conntrack would keep
# its ports as untranslated for two minutes, and a later connection that drew them would find no route.
for chain in OUTPUT FORWARD; do
  iptables -A "$chain" -p tcp -d 10.96.0.0/24 -j REJECT --reject-with tcp-reset
done

exec "$@"
