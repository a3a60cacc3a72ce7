package relief

import (
	"context"
	"regexp"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/swapsched/swapsched/test/framework/objects"
)

// probeName is the name prefix of the probe pods, which sample the scheduler's node selection. An admission
// policy denies their bindings with a message that names the selected node, so no kubelet runs them.
const probeName = "probe"

var selectedNodePattern = regexp.MustCompile(`chose (\S+)`)

// denyProbeBindings creates the ValidatingAdmissionPolicy that denies the bindings of probe pods.
func (r *runner) denyProbeBindings() {
	createBindingRule := registrationv1.RuleWithOperations{
		Operations: []registrationv1.OperationType{registrationv1.Create},
		Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding"}},
	}
	policy := &registrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: probeName},
		Spec: registrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &registrationv1.MatchResources{
				ResourceRules: []registrationv1.NamedRuleWithOperations{{RuleWithOperations: createBindingRule}},
			},
			Validations: []registrationv1.Validation{{
				Expression:        "!request.name.startsWith('" + probeName + "')",
				MessageExpression: "'chose ' + object.target.name",
			}},
		},
	}
	policyBinding := &registrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: probeName},
		Spec: registrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        probeName,
			ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny},
		},
	}
	r.Create(policy, policyBinding)
	// The API server reloads policies once per second.
	time.Sleep(2 * time.Second)
}

// runProbe creates a probe pod, and returns the node that the contender selects for it.
func (r *runner) runProbe() (probe probeResult) {
	pod := objects.NewPod(probeName, "20Mi")
	pod.Name = ""
	pod.GenerateName = probeName + "-"
	pod.Spec.SchedulerName = r.contender.schedulerName
	r.Create(pod)
	defer r.DeleteAppPods(pod)
	ctx, cancel := context.WithTimeout(r.Context(), r.Timeout)
	defer cancel()
	watcher, err := r.lab.Kube.CoreV1().Pods(pod.Namespace).Watch(ctx, metav1.SingleObject(pod.ObjectMeta))
	r.Must(err)
	_, err = watchtools.UntilWithoutRetry(ctx, watcher, func(event watch.Event) (bool, error) {
		if pod, ok := event.Object.(*corev1.Pod); ok {
			probe = probeResult{timestamp: time.Now(), node: parseSelectedNode(pod)}
		}
		return probe.node != "", nil
	})
	r.Must(err)
	return probe
}

// parseSelectedNode returns the node name in the message of pod's PodScheduled condition, or "" if there is none.
func parseSelectedNode(pod *corev1.Pod) string {
	_, condition := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	if condition == nil {
		return ""
	}
	match := selectedNodePattern.FindStringSubmatch(condition.Message)
	if match == nil {
		return ""
	}
	return match[1]
}
