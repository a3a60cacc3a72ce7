# A Node.js service serves 5% of its heap, and another pod forces part of the rest into swap.
limit_swap_reads 3000
start_nodejs 300 80000
start_client -protocol http -keys 4000 -rate 50 -batch 10
sleep 20
start_recording 150
sleep_until 20
start_guaranteed_pod 430
finish_recording
