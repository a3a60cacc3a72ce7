# Each function starts an application in a Burstable pod, and returns when its data is loaded.

# Debian's redis-server is a link to this program, which selects its mode by argv[0].
ln -s redis-check-rdb /usr/bin/redis-server

# start_redis REQUEST_MIB KEY_COUNT VALUE_BYTES
start_redis() {
	start_pod burstable "$1" /usr/bin/redis-server --bind 127.0.0.1 --save '' --enable-debug-command yes
	populate_redis "$2" "$3"
}

# start_sandboxed_redis REQUEST_MIB KEY_COUNT VALUE_BYTES runs Redis under gVisor, on the guest's loopback interface.
start_sandboxed_redis() {
	start_pod burstable "$1" runsc --platform=ptrace --network=host --ignore-cgroups run --bundle /srv/sandbox redis
	populate_redis "$2" "$3"
}

# populate_redis KEY_COUNT VALUE_BYTES
populate_redis() {
	wait_until redis-cli ping
	redis-cli debug populate "$1" key "$2"
}

# start_memcached REQUEST_MIB KEY_COUNT stores KEY_COUNT values of about one page each.
start_memcached() {
	start_pod burstable "$1" memcached --user=root --listen=127.0.0.1 --threads=4 --memory-limit=2048
	wait_until client -populate -keys 1
	client -populate -keys "$2"
}

# start_nodejs REQUEST_MIB KEY_COUNT caches KEY_COUNT objects of about one page each.
start_nodejs() {
	start_pod burstable "$1" node --max-old-space-size=1024 /srv/service.js "$2"
	wait_until wget -O /dev/null http://127.0.0.1:8080/0
}

# start_go_service REQUEST_MIB KEY_COUNT caches KEY_COUNT entries of about one page each, and logs each garbage collection.
start_go_service() {
	start_pod burstable "$1" env GODEBUG=gctrace=1 service -entries "$2"
	wait_until wget -O /dev/null http://127.0.0.1:8080/0
}

# start_postgres REQUEST_MIB ROW_COUNT loads rows of 2 KB into 420 MiB of shared buffers.
start_postgres() {
	start_pod burstable "$1" su postgres -c 'sh -e /srv/postgres.sh'
	wait_until run_sql 'SELECT 1'
	run_sql 'CREATE UNLOGGED TABLE items (id int PRIMARY KEY, payload text)'
	run_sql "INSERT INTO items SELECT id, repeat(repeat('x', 190), 10) FROM generate_series(0, $2 - 1) id"
	# Otherwise autovacuum would read the new table during the recording.
	run_sql 'VACUUM (FREEZE, ANALYZE) items'
	sync
}

run_sql() {
	/usr/lib/postgresql/15/bin/psql --host 127.0.0.1 --username postgres --tuples-only --command "$1"
}
