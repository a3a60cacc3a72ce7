# Redis serves all of 3 GiB, until another pod forces part of it into swap.
limit_swap_reads 600
start_redis 2048 780000 4000
start_client -protocol redis -keys 780000 -rate 80 -batch 40
start_recording 100
sleep_until 20
start_guaranteed_pod 1700
finish_recording
