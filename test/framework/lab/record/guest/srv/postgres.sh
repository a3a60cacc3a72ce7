# The command of the PostgreSQL container.
PATH=/usr/lib/postgresql/15/bin:$PATH
initdb --pgdata /tmp/data --auth trust --locale C --no-sync
exec postgres -D /tmp/data -c listen_addresses=127.0.0.1 -c unix_socket_directories=/tmp -c shared_buffers=420MB -c jit=off
