# Redis under gVisor serves all its keys, until another pod forces part of them into swap.
limit_swap_reads 300
start_sandboxed_redis 300 80000 4000
start_client -protocol redis -keys 80000 -rate 30 -batch 50
start_recording 80
sleep_until 20
start_guaranteed_pod 440
finish_recording
