# A Node.js service serves all of its heap, until another pod forces part of it into swap.
limit_swap_reads 800
start_nodejs 300 80000
start_client -protocol http -keys 80000 -rate 50 -batch 40
sleep 10
start_recording 80
sleep_until 20
start_guaranteed_pod 430
finish_recording
