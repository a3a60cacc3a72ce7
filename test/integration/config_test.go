package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

func TestConfig_InvalidFileFailsStartupWithAllErrors(t *testing.T) {
	c := startCluster(t)
	schedulerFlags, err := c.sim.PrepareSchedulerFlags(c.Context(), "")
	c.Must(err)
	schedulerCommand := append([]string{getSchedulerPath()}, schedulerFlags...)
	const schedulerTypeMeta = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
	cases := []struct {
		name           string
		command        []string
		configFlag     string
		content        string
		expectedErrors []string
	}{
		{
			name:           "AgentConfiguration",
			command:        []string{controlplane.GetBinaryPath("agent")},
			configFlag:     "--config",
			content:        "apiVersion: config.swapsched.io/v1alpha1\nkind: AgentConfiguration\nwindow: 1s\nstall: 5\n",
			expectedErrors: []string{"window: Invalid value", `unknown field "stall"`},
		},
		{
			name:           "DeschedulerConfiguration",
			command:        schedulerCommand,
			configFlag:     "--descheduler-config",
			content:        "apiVersion: v1\nkind: DeschedulerConfiguration\nbudgets: {node: -1}\n",
			expectedErrors: []string{"apiVersion: Unsupported value", "budgets.node: Invalid value"},
		},
		{
			name:           "KubeSchedulerConfiguration",
			command:        schedulerCommand,
			configFlag:     "--config",
			content:        schedulerTypeMeta + "profile: []\n",
			expectedErrors: []string{`unknown field "profile"`},
		},
		{
			name:           "PluginArgs",
			command:        schedulerCommand,
			configFlag:     "--config",
			content:        schedulerTypeMeta + "profiles: [{pluginConfig: [{name: SwapScore, args: {warmup: 1m, qosClasses: [All]}}]}]\n",
			expectedErrors: []string{"SwapScore", `unknown field "warmup"`, "qosClasses[0]"},
		},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			c := c.withSubtest(t)
			path := filepath.Join(t.TempDir(), "config.yaml")
			c.Must(os.WriteFile(path, []byte(tc.content), 0o600))
			args := slices.Concat(tc.command[1:], []string{tc.configFlag + "=" + path})
			rawOutput, err := exec.CommandContext(t.Context(), tc.command[0], args...).CombinedOutput()
			if err == nil {
				t.Error("the command exited with 0, expected a failure")
			}
			output := strings.ReplaceAll(string(rawOutput), `\"`, `"`)
			expectNoDataRace(t, output)
			for _, expected := range tc.expectedErrors {
				c.expectContains("the output", output, expected)
			}
		})
	}
}

func TestConfig_DefaultSchedulerProfileIsRejected(t *testing.T) {
	c := startCluster(t)
	flags, err := c.sim.PrepareSchedulerFlags(c.Context(), "")
	c.Must(err)
	process := c.startSchedulerProcess("rejected", append(flags, "--config=testdata/default-profile.scheduler.yaml")...)
	c.WaitUntil("the scheduler to exit with an error that names --only-scheduler", func() error {
		if !process.HasExited() || !strings.Contains(process.ReadLog(), "--only-scheduler") {
			return fmt.Errorf("log tail:\n%s", process.ReadLogTail())
		}
		return nil
	})
}
