# Redis serves 5% of its keys on a node with no free RAM, and takes a snapshot every 5 minutes.
start_redis 300 280000 1000
start_client -protocol redis -keys 14000 -rate 50 -batch 10
start_guaranteed_pod 480
sleep 20
start_recording 700
for second in 20 320 620; do
	sleep_until $second
	redis-cli bgsave
done
finish_recording
