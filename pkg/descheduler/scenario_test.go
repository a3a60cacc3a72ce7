package descheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

// scenario is a cluster with one evictable pod: web-0 thrashes on node "pressured",
// its sibling web-1 runs on node "full", and node "calm" has free RAM.
type scenario struct {
	*fixture
	replicaSet *appsv1.ReplicaSet
	pod        *corev1.Pod
	sibling    *corev1.Pod
	podReport  *v1alpha1.PodReport
	sourceNode *corev1.Node
	calmNode   *corev1.Node
}

// newScenario resets f, and adds the scenario's objects to it.
func newScenario(t *testing.T, f *fixture) *scenario {
	f.reset(t)
	s := &scenario{fixture: f}
	s.sourceNode = s.addPressuredNode("pressured")
	f.addNode("full", objects.NewCalmReport(100, 0))
	s.calmNode = f.addNode("calm", objects.NewIdleReport())
	replicaSet, pods := f.addDeployment(objects.NewPod("web", "256Mi"), "pressured", "full")
	s.replicaSet = replicaSet
	s.pod = pods[0]
	s.sibling = pods[1]
	s.podReport = f.reportThrashing(s.pod)
	return s
}

func (s *scenario) addPressuredNode(name string) *corev1.Node {
	return s.addNode(name, objects.NewPressuredReport(900, 30))
}

func (s *scenario) annotatePod(key, value string) { objects.WithAnnotation(key, value)(s.pod) }

func (s *scenario) addOptInAnnotation() { s.annotatePod(v1alpha1.EvictAnnotation, "true") }

func (s *scenario) setPausedAnnotation(namespace, value string) {
	s.addNamespace(namespace).Annotations = map[string]string{v1alpha1.PausedAnnotation: value}
}

func (s *scenario) scaleToOneReplica() {
	s.replicaSet.Spec.Replicas = new(int32(1))
	s.sibling.OwnerReferences = nil
}

func (s *scenario) addEmptyDir() {
	objects.WithVolume(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})(s.pod)
}

// setController makes a controller of that kind, named "web", the controller of both pods.
func (s *scenario) setController(apiVersion, kind string) {
	s.pod.OwnerReferences = newControllerReferences(apiVersion, kind, "web")
	s.sibling.OwnerReferences = newControllerReferences(apiVersion, kind, "web")
}

// addStatefulSet adds a StatefulSet, and makes it the controller of both pods.
func (s *scenario) addStatefulSet() *appsv1.StatefulSet {
	s.setController("apps/v1", "StatefulSet")
	statefulSet := objects.NewStatefulSet(objects.NewPod("web", "256Mi"), 2)
	statefulSet.UID = "StatefulSet/web"
	s.addToStore(s.Informers.Apps().V1().StatefulSets().Informer(), statefulSet)
	return statefulSet
}

// addReplicationController adds a ReplicationController, and makes it the controller of both pods.
func (s *scenario) addReplicationController() {
	s.setController("v1", "ReplicationController")
	s.addToStore(s.Informers.Core().V1().ReplicationControllers().Informer(), &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.pod.Namespace, Name: "web", UID: "ReplicationController/web"},
		Spec:       corev1.ReplicationControllerSpec{Replicas: new(int32(2)), Template: &s.replicaSet.Spec.Template},
	})
}

var nfsSource = corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{}}

// addClaim gives the pod a bound PersistentVolumeClaim named "data".
func (s *scenario) addClaim(source corev1.PersistentVolumeSource, accessMode corev1.PersistentVolumeAccessMode) {
	objects.WithClaim("data")(s.pod)
	accessModes := []corev1.PersistentVolumeAccessMode{accessMode}
	s.addToStore(s.Informers.Core().V1().PersistentVolumes().Informer(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pv"},
		Spec:       corev1.PersistentVolumeSpec{PersistentVolumeSource: source, AccessModes: accessModes},
	})
	s.addToStore(s.Informers.Core().V1().PersistentVolumeClaims().Informer(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   s.pod.Namespace,
			Name:        "data",
			Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"},
		},
		Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv", AccessModes: accessModes},
	})
}

// addTerminatingPod adds a Thrashing pod to node "pressured" whose deletion was requested age ago, with a grace period of an hour.
func (s *scenario) addTerminatingPod(age time.Duration) {
	_, pods := s.addDeployment(objects.NewPod("db", "1Mi"), "pressured")
	s.reportThrashing(pods[0])
	pods[0].DeletionGracePeriodSeconds = new(int64(3600))
	pods[0].DeletionTimestamp = new(metav1.NewTime(s.now.Add(time.Hour - age)))
}

// addFailedAttempts adds count Failed SwapEvictions of the pod, which ended age ago.
func (s *scenario) addFailedAttempts(count int, age time.Duration) {
	for range count {
		eviction := s.addEviction("web", "pressured", age, v1alpha1.Failed)
		eviction.Spec.Pod = workload.NewPodReference(s.pod)
		eviction.Status.Message = "denied by a webhook"
	}
}

// setCommonZone gives the nodes "pressured" and "calm" the label zone=a.
func (s *scenario) setCommonZone() {
	s.sourceNode.Labels["zone"] = "a"
	s.calmNode.Labels["zone"] = "a"
}

// evictedToCalm is the value of decisionCase.expected for a pod that is evicted.
const evictedToCalm = "to calm"

// decisionCase is a test of the decision on the scenario's pod.
type decisionCase struct {
	name   string
	modify func(*scenario)
	// expected is a skip reason's code, or evictedToCalm.
	expected string
	// expectedMessage is a substring of the published message.
	expectedMessage string
}

func runDecisionCases(t *testing.T, cases []decisionCase) {
	f := newFixture(t)
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			tc.modify(newScenario(t, f))
			f.loadCaches()
			decisions := f.planFromCaches(t.Context())
			published := convertDecisions(decisions)
			if diff := cmp.Diff([]string{"web-0 " + tc.expected}, formatDecisions(decisions)); diff != "" {
				t.Fatalf("decisions %+v (-expected +actual):\n%s", published, diff)
			}
			if message := published[0].Message; !strings.Contains(message, tc.expectedMessage) {
				t.Errorf("the message is %q, expected it to contain %q", message, tc.expectedMessage)
			}
		})
	}
}
