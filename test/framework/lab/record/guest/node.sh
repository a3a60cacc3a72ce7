# Creates the cgroup hierarchy of the kubelet's cgroupfs driver with LimitedSwap, and defines the functions that scenarios call.
cgroups=/sys/fs/cgroup
pod_count=0

create_parent_cgroup() {
	mkdir -p "$1"
	echo '+cpu +io +memory' >"$1/cgroup.subtree_control"
}

for directory in '' kubepods kubepods/burstable kubepods/besteffort; do
	create_parent_cgroup "$cgroups/$directory"
done
# The recorder and the client cannot swap, so that the measured latency is the server's.
mkdir $cgroups/system
echo 0 >$cgroups/system/memory.swap.max
echo 80M >$cgroups/system/memory.min
echo 0 >$cgroups/system/cgroup.procs

use_classic_lru() {
	echo n >/sys/kernel/mm/lru_gen/enabled
}

# limit_swap_reads IOPS throttles the pods by the guest's clock. QEMU throttles by the host's clock,
# so its disk seems faster to the guest whenever the host is slower.
limit_swap_reads() {
	echo "$(cat /sys/block/vdb/dev) riops=$1" >$cgroups/kubepods/io.max
}

# start_pod CLASS REQUEST_MIB COMMAND... starts a pod with one container. CLASS is burstable or guaranteed.
# The UID of the Nth pod ends in N.
start_pod() {
	local class=$1 request_mib=$2 name pod container
	shift 2
	pod_count=$((pod_count + 1))
	name=$(printf 'pod00000000-0000-4000-8000-%012d' $pod_count)
	pod=$cgroups/kubepods/burstable/$name
	[ "$class" = burstable ] || pod=$cgroups/kubepods/$name
	container=$pod/$(echo "$name" | sha256sum | cut -c 1-64)
	create_parent_cgroup "$pod"
	mkdir "$container"
	if [ "$class" = burstable ]; then
		awk -v request="$request_mib" '/^MemTotal/ { ram = $2 } /^SwapTotal/ { printf "%dM", request * $2 / ram }' \
			/proc/meminfo >"$container/memory.swap.max"
	else
		echo "${request_mib}M" | tee "$pod/memory.max" >"$container/memory.max"
		echo 0 >"$container/memory.swap.max"
	fi
	(
		echo 0 >"$container/cgroup.procs"
		cd /tmp
		"$@"
	) &
	echo "uptime $(get_uptime): started pod $pod_count: $*"
}

# start_guaranteed_pod MIB starts a pod that allocates MIB of memory and cannot swap.
start_guaranteed_pod() {
	start_pod guaranteed $(($1 + 50)) workload -hold "$1"
}

get_uptime() {
	cut -d . -f 1 /proc/uptime
}

# wait_until COMMAND... fails if COMMAND has not succeeded after 120 attempts, a second apart.
wait_until() {
	for _ in $(seq 120); do
		"$@" >/dev/null 2>&1 && return
		sleep 1
	done
	echo "timeout waiting for: $*"
	return 1
}

# start_client FLAGS... measures latency, and prints it on the console too.
start_client() {
	client "$@" | tee -a latency.csv &
	sleep 3
}

# start_recording SECONDS
start_recording() {
	start_uptime=$(get_uptime)
	echo "uptime $start_uptime: recording"
	agent record trace.gz --duration "$1s" &
	recorder_pid=$!
}

# sleep_until SECONDS returns SECONDS after start_recording was called.
sleep_until() {
	sleep $((start_uptime + $1 - $(get_uptime)))
}

# finish_recording fails if the client has exited or the kernel has OOM-killed a process.
finish_recording() {
	wait $recorder_pid
	killall client
	grep 'oom_kill 0' /proc/vmstat
}
