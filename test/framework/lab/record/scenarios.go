package main

import "github.com/swapsched/swapsched/test/framework/lab"

// scenarios maps a scenario's name to its guest's CPU count, RAM and swap size. Its script is guest/scenarios/NAME.sh.
var scenarios = map[string]lab.Standalone{
	"go-cold-heap":               {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"memcached-multi-cpu":        {CPUs: 4, MemoryMiB: 800, SwapMiB: 3072},
	"memcached-slow-growth":      {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"nodejs-cold-heap":           {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"nodejs-thrash":              {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"postgres-cold-buffers":      {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"postgres-thrash":            {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"postgres-working-set-shift": {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"redis-large":                {CPUs: 1, MemoryMiB: 4096, SwapMiB: 8192},
	"redis-snapshots":            {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"runsc-idle":                 {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
	"runsc-thrash":               {CPUs: 1, MemoryMiB: 800, SwapMiB: 3072},
}

// packages are Debian 12's applications, followed by the libraries and data that they load.
// The Node.js packages specify the release, because hosts often have a third-party repository with the same package names.
var packages = []string{
	"memcached", "nodejs/bookworm", "postgresql-15", "postgresql-client-15", "redis-tools", "runsc",

	"libatomic1", "libaudit1", "libbrotli1", "libc-ares2", "libc6", "libcap-ng0", "libcap2", "libcom-err2",
	"libevent-2.1-7", "libffi8", "libgcc-s1", "libgcrypt20", "libgmp10", "libgnutls30", "libgpg-error0",
	"libgssapi-krb5-2", "libhogweed6", "libicu72", "libidn2-0", "libjemalloc2", "libk5crypto3", "libkeyutils1",
	"libkrb5-3", "libkrb5support0", "libldap-2.5-0", "liblz4-1", "liblzf1", "liblzma5", "libnettle8",
	"libnghttp2-14", "libnode108/bookworm", "libp11-kit0", "libpam0g", "libpq5", "libreadline8", "libsasl2-2",
	"libssl3", "libstdc++6", "libsystemd0", "libtasn1-6", "libtinfo6", "libunistring2", "libuv1", "libxml2",
	"libzstd1", "node-acorn", "node-cjs-module-lexer", "node-undici", "tzdata", "zlib1g",
}
