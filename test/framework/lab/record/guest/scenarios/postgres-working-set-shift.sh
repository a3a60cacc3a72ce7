# PostgreSQL serves 5% of its rows, with part of the others in swap. Then its queries shift to all rows, which do not fit.
limit_swap_reads 400
start_postgres 300 180000
start_guaranteed_pod 420
start_client -protocol postgres -keys 9000 -rate 40 -batch 40
sleep 30
start_recording 240
sleep_until 30
killall client
start_client -protocol postgres -keys 180000 -rate 40 -batch 40
finish_recording
