# PostgreSQL serves 5% of its rows, and another pod forces part of its other buffers into swap. One query then scans the table.
limit_swap_reads 1500
start_postgres 300 180000
start_client -protocol postgres -keys 9000 -rate 50 -batch 10
start_recording 150
sleep_until 15
start_guaranteed_pod 420
sleep_until 75
run_sql 'SELECT sum(ascii(payload)) FROM items'
echo "uptime $(get_uptime): the scan has ended"
finish_recording
