# A Go service serves 5% of its heap, and another pod forces part of the rest into swap. The runtime forces a collection every 2 minutes.
limit_swap_reads 1500
start_go_service 300 75000
start_client -protocol http -keys 3750 -rate 50 -batch 10
start_recording 390
sleep_until 15
start_guaranteed_pod 460
finish_recording
