package doctor

import (
	"testing"
	"time"

	kubeletconfig "k8s.io/kubelet/config/v1beta1"

	"github.com/swapsched/swapsched/internal/cli/cluster"
	"github.com/swapsched/swapsched/internal/nodereport"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestCheckThreshold(t *testing.T) {
	report := objects.NewIdleReport()
	report.Setup = &v1alpha1.Setup{MachineMiB: 16 << 10, SwapsBelowMiB: new(v1alpha1.Mebibytes(400))}
	object := objects.NewNodeSwapPressure(objects.NewNode("node", "16Gi"), report, time.Now())
	node := cluster.Node{State: v1alpha1.Calm, Report: nodereport.New(object, true)}
	cases := []struct {
		name                       string
		evictionHard, evictionSoft string
		expected                   Severity
	}{
		{name: "HardQuantityBelowWatermark", evictionHard: "100Mi", expected: OK},
		{name: "HardQuantityAboveWatermark", evictionHard: "1Gi", expected: Warning},
		{name: "SoftQuantityAboveWatermark", evictionHard: "100Mi", evictionSoft: "500Mi", expected: Warning},
		{name: "PercentageBelowWatermark", evictionHard: "2%", expected: OK},
		{name: "PercentageAboveWatermark", evictionHard: "2.5%", expected: Warning},
		{name: "DisabledBy100Percent", evictionHard: "100%", expected: OK},
		{name: "Unset", expected: OK},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			config := &kubeletconfig.KubeletConfiguration{
				EvictionHard: map[string]string{"memory.available": tc.evictionHard},
				EvictionSoft: map[string]string{"memory.available": tc.evictionSoft},
			}
			actual := checkThreshold(&nodeInfo{Node: node, kubeletConfig: config})
			if actual.Severity != tc.expected {
				t.Errorf("the result is %+v, expected severity %s", actual, tc.expected)
			}
		})
	}
}
