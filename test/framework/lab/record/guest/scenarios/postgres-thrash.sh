# PostgreSQL serves all its rows from shared buffers, until another pod forces part of them into swap.
limit_swap_reads 400
use_classic_lru
start_postgres 300 180000
start_client -protocol postgres -keys 180000 -rate 40 -batch 40
sleep 5
start_recording 80
sleep_until 20
start_guaranteed_pod 440
finish_recording
