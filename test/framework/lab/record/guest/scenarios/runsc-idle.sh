# Redis under gVisor gets one request per second for one key, and another pod forces part of the sandbox into swap.
start_sandboxed_redis 300 80000 4000
start_client -protocol redis -keys 1 -rate 1 -batch 1 -connections 1
start_recording 120
sleep_until 20
start_guaranteed_pod 480
finish_recording
