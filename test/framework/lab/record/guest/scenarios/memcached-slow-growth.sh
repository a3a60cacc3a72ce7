# memcached serves all its keys, and grows by about 1 MiB per second on a node with little free RAM.
limit_swap_reads 300
start_guaranteed_pod 400
start_memcached 300 45000
start_client -protocol memcached -keys 45000 -growth 250 -rate 50 -batch 30
start_recording 270
finish_recording
