#!/bin/sh
# The init of the guest that runs Docker. The kernel's command line sets PORT and IMAGE.
set -e
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir -p /dev/pts /dev/shm
mount -t devpts pts /dev/pts
mount --make-rshared /
depmod
modprobe -a virtio_net overlay br_netfilter
mkswap /dev/vdb
swapon /dev/vdb
sysctl -w fs.inotify.max_user_instances=1024
echo never >/sys/kernel/mm/transparent_hugepage/enabled
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
echo 'nameserver 10.0.2.3' >/etc/resolv.conf

dockerd --log-level warn --tls=false --host unix:///run/docker.sock --host "tcp://10.0.2.15:$PORT" &
engine=$!
until docker version >/dev/null 2>&1; do sleep 1; done
# The first boot imports the image, which is slow. Later boots reuse the root disk.
if [ -f /image.tar ]; then
	docker import --change 'ENTRYPOINT ["/usr/local/bin/entrypoint", "/sbin/init"]' --change 'ENV container=docker' /image.tar "$IMAGE"
	rm /image.tar
	kill $engine
	wait $engine || true
	sync
	echo 'The image is imported.'
	sleep infinity
fi

# The kernel patches frequently executed code when the first container starts and when
# the last one exits. With two CPUs online, that can crash QEMU before 8.1.
# So start a container that never exits before bringing the second CPU online.
docker run --detach --cpus 1 --memory 64m --entrypoint sleep "$IMAGE" infinity
echo 1 >/sys/devices/system/cpu/cpu1/online
echo 'The engine is ready.'
while true; do wait || true; sleep 3600; done
