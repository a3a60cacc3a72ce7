#!/bin/busybox sh
# A standalone guest's init. It runs /script.sh, and archives that script's working directory to the third disk.
set -e
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/usr/bin:/bin
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir /dev/shm /run/results
chmod 1777 /tmp /dev/shm
mkswap /dev/vdb
swapon /dev/vdb
echo never >/sys/kernel/mm/transparent_hugepage/enabled
ip link set lo up

cd /run/results
sh -e /script.sh
tar -c . | dd of=/dev/vdc conv=fsync
echo 'The results are written.'
sleep infinity
