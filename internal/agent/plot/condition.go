package plot

import (
	"slices"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// condition is either a node state or a pod verdict. Each has a row above the charts.
type condition struct {
	state   v1alpha1.State
	verdict v1alpha1.Verdict
	color   string
}

var conditions = []condition{
	{state: v1alpha1.Calm, color: "#009e73"},
	{state: v1alpha1.Pressured, color: "#e68200"},
	{state: v1alpha1.Unknown, color: "#969696"},
	{verdict: v1alpha1.Refaulting, color: "#e6c83c"},
	{verdict: v1alpha1.Thrashing, color: "#be1e1e"},
	{verdict: v1alpha1.LimitBound, color: "#cc79a7"},
}

func (c condition) matchesReport(report *v1alpha1.Report) bool {
	return report.State == c.state || slices.ContainsFunc(report.Pods, func(pod v1alpha1.PodReport) bool { return pod.Verdict == c.verdict })
}

func (c condition) formatLabel() string {
	if c.state != "" {
		return "node " + string(c.state)
	}
	return "a pod " + string(c.verdict)
}
