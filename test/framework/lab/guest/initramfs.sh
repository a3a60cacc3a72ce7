#!/busybox sh
# The initramfs's init: it loads the disk driver and switches to the root disk.
set -e
/busybox mkdir -p /dev /root
/busybox mount -t devtmpfs dev /dev
/busybox insmod /virtio_blk.ko
/busybox mount -t ext4 /dev/vda /root
/busybox mount --move /dev /root/dev
exec /busybox switch_root /root /init
