package swapscore

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// OvercommitReason is the reason of the event for a pod whose working set does not fit on its node.
const OvercommitReason = "WorkingSetDoesNotFit"

const warningKey = Name + "/warning"

// warning is the note of an event that PostBind is to emit.
type warning string

func (w warning) Clone() fwk.StateData { return w }

// Reserve implements fwk.ReservePlugin, and never fails. It writes a warning to cycleState if pod's measured working set does not
// fit on nodeName. PreScore cannot write it, since the scheduler skips scoring if only one node is feasible.
func (p *Plugin) Reserve(_ context.Context, cycleState fwk.CycleState, pod *corev1.Pod, nodeName string) *fwk.Status {
	state := getPreScoreState(cycleState)
	if state == nil {
		if !p.appliesTo(pod) {
			return nil
		}
		state = &preScoreState{now: p.reports.Now(), demand: p.estimator.GetDemand(pod)}
	}
	// The snapshot does not include the pod yet.
	node, err := p.handle.SnapshotSharedLister().NodeInfos().Get(nodeName)
	if err != nil || !state.demand.Memory.IsMeasured() {
		return nil //nolint:nilerr // A missing warning must not fail the scheduling cycle.
	}
	entry := p.getEntry(node, state.now)
	if fit := entry.GetFit(&state.demand); fit.ExcessBytes > 0 {
		cycleState.Write(warningKey, warning(fmt.Sprintf(
			"The pod's expected working set (%d MiB) does not fit on node %s, whose other pods need %d of %d MiB of RAM. "+
				"The scheduler found no better node, so pods may thrash. Add nodes, or raise the memory requests.",
			v1alpha1.ToMebibytes(fit.PodBytes), nodeName,
			v1alpha1.ToMebibytes(entry.Demand.EvidenceBytes), v1alpha1.ToMebibytes(entry.Demand.CapacityBytes))))
	}
	return nil
}

// Unreserve implements fwk.ReservePlugin.
func (*Plugin) Unreserve(context.Context, fwk.CycleState, *corev1.Pod, string) {}

// PostBind implements fwk.PostBindPlugin. It emits the warning that Reserve prepared.
func (p *Plugin) PostBind(_ context.Context, cycleState fwk.CycleState, pod *corev1.Pod, _ string) {
	data, _ := cycleState.Read(warningKey)
	if note, ok := data.(warning); ok {
		p.handle.EventRecorder().Eventf(pod, nil, corev1.EventTypeWarning, OvercommitReason, "Binding", "%s", note)
	}
}
