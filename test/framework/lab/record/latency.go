package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/swapsched/swapsched/internal/agent/trace"
)

const latencyHeader = "seconds,requests,timeouts,p50_ms,p90_ms,max_ms\n"

// writeLatency copies the client's output to outputPath, with times relative to the trace's first frame.
func writeLatency(outputPath, clientOutputPath, tracePath string) error {
	startUptime, err := readStartUptime(tracePath)
	if err != nil {
		return err
	}
	clientOutput, err := os.ReadFile(clientOutputPath)
	if err != nil {
		return err
	}
	rows, err := shiftTimes(string(clientOutput), startUptime)
	if err != nil {
		return fmt.Errorf("%s: %w", clientOutputPath, err)
	}
	return os.WriteFile(outputPath, []byte(latencyHeader+rows), 0o644)
}

// readStartUptime returns the value of /proc/uptime in a trace's first frame.
func readStartUptime(tracePath string) (float64, error) {
	for frame, err := range trace.Open(tracePath) {
		if err != nil {
			return 0, err
		}
		uptime, _, _ := strings.Cut(frame.Files["/proc/uptime"], " ")
		return strconv.ParseFloat(uptime, 64)
	}
	return 0, fmt.Errorf("%s has no frames", tracePath)
}

// shiftTimes subtracts startUptime from the first column of rows, and drops the rows that are earlier.
func shiftTimes(rows string, startUptime float64) (string, error) {
	var shifted strings.Builder
	for row := range strings.Lines(rows) {
		firstColumn, rest, _ := strings.Cut(row, ",")
		uptime, err := strconv.ParseFloat(firstColumn, 64)
		if err != nil {
			return "", err
		}
		if uptime >= startUptime {
			fmt.Fprintf(&shifted, "%.1f,%s", uptime-startUptime, rest)
		}
	}
	return shifted.String(), nil
}
