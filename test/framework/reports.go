package framework

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// WaitForReport waits until the NodeSwapPressure of node satisfies matches, and returns it.
func (f Framework) WaitForReport(
	node, description string, matches func(*v1alpha1.NodeSwapPressure) bool,
) (report *v1alpha1.NodeSwapPressure) {
	f.Helper()
	f.WaitUntil(description, func() (err error) {
		report, err = f.Admin.Swap.NodeSwapPressures().Get(f.Context(), node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		reportJSON, err := json.Marshal(v1alpha1.NodeSwapPressure{Status: report.Status, Decisions: report.Decisions})
		return errors.Join(err, ErrorUnless(matches(report), "the NodeSwapPressure of node %s is %s", node, reportJSON))
	})
	return report
}

// WaitForNodeState waits until the NodeSwapPressure of node has Status.State equal to state, and returns it.
func (f Framework) WaitForNodeState(node string, state v1alpha1.State) *v1alpha1.NodeSwapPressure {
	f.Helper()
	return f.WaitForReport(node, fmt.Sprintf("node %s to be %s", node, state), func(report *v1alpha1.NodeSwapPressure) bool {
		return report.Status.State == state
	})
}

// WaitForSkipReason waits for a Decision with pod's UID and the given reason, and returns its Message.
// It fails the test if pod is then deleted or terminating.
func (f Framework) WaitForSkipReason(pod *corev1.Pod, reason v1alpha1.Reason) (message string) {
	f.Helper()
	description := fmt.Sprintf("pod %s to be skipped with reason %s", pod.Name, reason)
	f.WaitForReport(pod.Spec.NodeName, description, func(report *v1alpha1.NodeSwapPressure) bool {
		for _, decision := range report.Decisions {
			if decision.UID == pod.UID && decision.Reason == reason {
				message = decision.Message
				return true
			}
		}
		return false
	})
	if !f.IsPodActive(pod) {
		f.Fatalf("pod %s is deleted or terminating, expected it to be active after skip reason %s", pod.Name, reason)
	}
	return message
}
