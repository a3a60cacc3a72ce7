# memcached serves all its keys from four threads, until another pod forces part of them into swap.
limit_swap_reads 300
start_memcached 300 95000
start_client -protocol memcached -keys 95000 -rate 30 -batch 40 -connections 8
start_recording 100
sleep_until 25
start_guaranteed_pod 420
finish_recording
