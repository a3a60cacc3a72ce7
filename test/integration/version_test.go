package integration

import (
	"regexp"
	"testing"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// The Makefile sets the version with the linker flag -X, which the linker ignores if it names no existing variable.
// The binaries would then print Go's default, "(devel)". This tests the Makefile's output, so it ignores -scheduler-binary.
func TestVersionFlag_PrintsStampedVersion(t *testing.T) {
	t.Parallel()
	versionPattern := regexp.MustCompile(`^[a-z ]+ version v\d[\w.+-]*(,|\n)`)
	cases := []struct {
		name   string
		binary string
	}{
		{name: "Agent", binary: "agent"},
		{name: "Scheduler", binary: "scheduler"},
		{name: "KubectlSwap", binary: "kubectl-swap"},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			path := controlplane.GetBinaryPath(tc.binary)
			requireBinary(t, path)
			output, err := controlplane.RunCommand(t.Context(), path, "--version")
			if err != nil {
				t.Fatal(err)
			}
			if !versionPattern.MatchString(output) {
				t.Errorf("%s --version printed %q, expected a match of %s; check -X in the Makefile", tc.binary, output, versionPattern)
			}
		})
	}
}
