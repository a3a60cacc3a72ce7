#!/bin/busybox sh
# A node's init. The kernel's command line sets NODE, KUBELET_PORT, LRU, ZRAM_MIB and SWAP.
set -e
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin:/usr/sbin
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir /dev/pts /dev/shm
mount -t devpts pts /dev/pts
mount --make-rshared /
for module in /modules/*.ko; do insmod "$module"; done
hostname "$NODE"
cat /proc/sys/kernel/random/uuid | tr -d - >/etc/machine-id

echo "$LRU" >/sys/kernel/mm/lru_gen/enabled
swap=/dev/vdb
if [ "$ZRAM_MIB" -gt 0 ]; then
	echo "${ZRAM_MIB}M" >/sys/block/zram0/disksize
	swap=/dev/zram0
fi
mkswap $swap
swapon $swap
# The kernel must start to swap well above the kubelet's eviction threshold, memory.available<100Mi.
sysctl -w vm.swappiness=100 vm.watermark_scale_factor=500 vm.min_free_kbytes=100000
echo never >/sys/kernel/mm/transparent_hugepage/enabled

# Pods have addresses in QEMU's network, so they reach the API server with no NAT.
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
sysctl -w net.ipv4.ip_forward=1 net.ipv4.conf.eth0.proxy_arp=1 net.ipv4.neigh.eth0.proxy_delay=0

sed -i "s/LimitedSwap/$SWAP/" /etc/kubelet.yaml
containerd --log-level warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
for image in /images/*.tar; do ctr -n k8s.io images import "$image"; done
# With --cloud-provider external, the kubelet keeps the addresses that registerNode set.
kubelet --config /etc/kubelet.yaml --kubeconfig /etc/kubeconfig --cloud-provider external --port "$KUBELET_PORT" &

while true; do wait || true; sleep 3600; done
