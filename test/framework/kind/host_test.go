package kind

import (
	"fmt"
	"testing"
)

func TestParseMachineInfo(t *testing.T) {
	const cgroupError = "/sys/fs/cgroup is tmpfs, expected cgroup2fs (cgroup v2)"
	tests := []struct {
		name              string
		cgroupFS          string
		ramGiB            int
		swapGiB           int
		expectedError     string
		expectedWorkerMiB int64
	}{
		{name: "SwapEqualToRAM", cgroupFS: "cgroup2fs", ramGiB: 16, swapGiB: 16, expectedWorkerMiB: 1400},
		{name: "SwapSmallerThanRAM", cgroupFS: "cgroup2fs", ramGiB: 16, swapGiB: 4, expectedWorkerMiB: 2600},
		{name: "CgroupV1", cgroupFS: "tmpfs", ramGiB: 16, swapGiB: 4, expectedError: cgroupError},
		{name: "InsufficientRAM", cgroupFS: "cgroup2fs", ramGiB: 2, swapGiB: 4, expectedError: "MemTotal is 2048 MiB, expected at least 3800"},
		{
			name: "CgroupV1AndNoSwap", cgroupFS: "tmpfs", ramGiB: 16, swapGiB: 0,
			expectedError: cgroupError + "\nSwapTotal is 0 MiB, expected at least 1000",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			output := fmt.Sprintf("%s\nMemTotal:  %d kB\nSwapCached: 7 kB\nSwapTotal:  %d kB\n", test.cgroupFS, test.ramGiB<<20, test.swapGiB<<20)
			var h host
			err := h.parseMachineInfo(output)
			actualError := ""
			if err != nil {
				actualError = err.Error()
			}
			if actualError != test.expectedError {
				t.Fatalf("error is %q, expected %q", actualError, test.expectedError)
			}
			if err == nil && h.calculateWorkerMiB() != test.expectedWorkerMiB {
				t.Errorf("worker memory is %d MiB, expected %d", h.calculateWorkerMiB(), test.expectedWorkerMiB)
			}
		})
	}
}
