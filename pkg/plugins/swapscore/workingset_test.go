package swapscore

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/internal/scoring"
	"github.com/swapsched/swapsched/internal/workload"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

const gib = 1 << 10

// setProfile stores the estimate of the group or Deployment of that name, measured with a request of 1 GiB.
func (f *fixture) setProfile(spec v1alpha1.WorkloadMemoryProfileSpec, estimate v1alpha1.MemoryUsage) {
	profile := &v1alpha1.WorkloadMemoryProfile{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: spec.Group + spec.Workload.Name},
		Spec:       spec,
		Status:     v1alpha1.WorkloadMemoryProfileStatus{Estimate: estimate, Revision: v1alpha1.Revision{RequestMiB: gib}},
	}
	f.requireNoError(f.cache.ProfileInformer.GetStore().Add(profile))
	f.plugin.nodes.invalidateProfile(workload.GetProfileKey(profile))
}

func (f *fixture) setGroupProfile(group string, estimate v1alpha1.MemoryUsage) {
	f.setProfile(v1alpha1.WorkloadMemoryProfileSpec{Group: group}, estimate)
}

// newGroupPod returns a pod that requests 1 GiB, and so can swap 4 GiB. It has been Ready for an hour.
func (f *fixture) newGroupPod(group string, options ...objects.PodOption) *corev1.Pod {
	defaults := []objects.PodOption{objects.WithProfileLabel(group), objects.WithReadyTime(f.now.Add(-time.Hour))}
	pod := objects.NewPod(group, "1Gi", slices.Concat(defaults, options)...)
	pod.UID = types.UID(group)
	return pod
}

// addMeasuredNode adds a Calm node with one pod of group for each of usages.
func (f *fixture) addMeasuredNode(name, group string, usages []v1alpha1.MemoryUsage, options ...objects.PodOption) {
	var pods []*corev1.Pod
	var entries []v1alpha1.PodUsage
	for i, usage := range usages {
		pod := f.newGroupPod(group, options...)
		pod.UID = types.UID(fmt.Sprint(name, i))
		pods = append(pods, pod)
		entries = append(entries, objects.NewPodUsage(pod, usage))
	}
	f.addNode(name, objects.WithUsage(objects.NewCalmReport(100, 0), entries...), pods...)
}

func (f *fixture) getRank(pod *corev1.Pod) scoring.Rank {
	demand := f.plugin.estimator.GetDemand(pod)
	return f.plugin.getEntry(f.nodes[0], f.now).Score(&demand).Rank
}

func TestScore_WorkingSetRank(t *testing.T) {
	type usages = []v1alpha1.MemoryUsage
	hot, cold, confirmed := objects.NewHotUsage, objects.NewColdUsage, objects.NewConfirmedUsage
	// As on a real kernel, the older idle pods have most of their memory in swap, and the newer pods almost none.
	idle := usages{cold(3*gib, 300), cold(3*gib, 300), cold(3*gib, 300), cold(3*gib, 300), cold(3*gib, 300),
		cold(3*gib, 2800), cold(3*gib, 2800), cold(3*gib, 2800), cold(3*gib, 2800), cold(3*gib, 2800)}
	for _, tc := range []struct {
		name string
		// residents are the measurements of the node's pods. The zero value of a profile means that there is none.
		residents                   usages
		residentProfile, podProfile v1alpha1.MemoryUsage
		residentOption, podOption   objects.PodOption
		expectedToFit               bool
	}{
		{name: "Fits", residents: usages{hot(8 * gib)}, podProfile: hot(7 * gib), expectedToFit: true},
		{name: "ExceedsRAM", residents: usages{hot(8 * gib)}, podProfile: hot(8 * gib)},
		{name: "GrowthStillToCome", residents: usages{hot(gib)}, residentProfile: hot(9 * gib), podProfile: hot(7 * gib)},
		{name: "OtherScheduler", residents: usages{hot(9 * gib)}, residentOption: objects.WithDefaultScheduler, podProfile: hot(7 * gib)},
		{
			name:      "OldSmallSiblingDoesNotGrow",
			residents: usages{hot(gib)}, residentProfile: hot(9 * gib),
			residentOption: objects.WithReadyTime(time.Now().Add(-3 * time.Hour)),
			podProfile:     hot(7 * gib), expectedToFit: true,
		},
		{name: "WithoutAnyProfile", residents: usages{hot(16 * gib)}, expectedToFit: true},
		{name: "UnmeasuredPodOnMeasuredFullNode", residents: usages{hot(15 * gib)}, residentProfile: hot(15 * gib)},
		{name: "DenseNodeAndUnmeasuredPod", residents: idle, residentProfile: hot(3 * gib), expectedToFit: true},
		{name: "DenseNodeAndHotPod", residents: idle, podProfile: hot(7 * gib), expectedToFit: true},
		{name: "SlightlyColdResidentCounts", residents: usages{cold(12*gib, 11*gib)}, podProfile: hot(7 * gib)},
		{name: "ColdPodPacksDensely", residents: usages{hot(14 * gib)}, podProfile: cold(4*gib, 400), expectedToFit: true},
		{name: "ColdPodBeyondSwapLimit", residents: usages{hot(14 * gib)}, podProfile: cold(6*gib, 400)},
		{name: "ColdPodWithoutSwap", residents: usages{hot(14 * gib)}, podProfile: cold(4*gib, 400), podOption: objects.WithMemoryRequest("0")},
		{
			name:      "SiblingsProveResidentsCold",
			residents: usages{hot(4 * gib), hot(4 * gib), hot(4 * gib)}, residentProfile: cold(4*gib, 400),
			podProfile: hot(12 * gib), expectedToFit: true,
		},
		{
			name:      "RefaultsOutrankColdSiblings",
			residents: usages{confirmed(4*gib, 4*gib), confirmed(4*gib, 4*gib)}, residentProfile: cold(4*gib, 400),
			podProfile: hot(12 * gib),
		},
		{
			name:      "ColdResidentsBeyondSwapLimit",
			residents: usages{hot(12 * gib)}, residentProfile: cold(12*gib, 400),
			podProfile: hot(8 * gib),
		},
		{
			name:      "LimitBoundsEstimate",
			residents: usages{hot(8 * gib)}, podProfile: hot(12 * gib), podOption: objects.WithMemoryLimit("4Gi"), expectedToFit: true,
		},
		{name: "RaisedRequestBoundsEstimate", residents: usages{hot(8 * gib)}, podProfile: hot(gib), podOption: objects.WithMemoryRequest("8Gi")},
		{
			name:      "TerminatingResident",
			residents: usages{hot(12 * gib)}, residentOption: func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) },
			podProfile: hot(8 * gib), expectedToFit: true,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			listOptions := func(option objects.PodOption) []objects.PodOption {
				if option == nil {
					return nil
				}
				return []objects.PodOption{option}
			}
			f := newFixture(t, "")
			f.setGroupProfile("resident", tc.residentProfile)
			f.setGroupProfile("incoming", tc.podProfile)
			f.addMeasuredNode("node", "resident", tc.residents, listOptions(tc.residentOption)...)
			if rank := f.getRank(f.newGroupPod("incoming", listOptions(tc.podOption)...)); (rank == scoring.RankFits) != tc.expectedToFit {
				t.Errorf("the rank is %d, expected fits=%t", rank, tc.expectedToFit)
			}
		})
	}
}

func TestScore_DemandIncludesStaticPod(t *testing.T) {
	f := newFixture(t, "")
	f.setGroupProfile("incoming", objects.NewHotUsage(8*gib))
	mirror := f.newGroupPod("mirror", objects.WithAnnotation(corev1.MirrorPodAnnotationKey, "static"))
	usage := v1alpha1.PodUsage{UID: "static", MemoryUsage: objects.NewHotUsage(8 * gib)}
	f.addNode("node", objects.WithUsage(objects.NewIdleReport(), usage), mirror)
	if rank := f.getRank(f.newGroupPod("incoming")); rank != scoring.RankNoMemory {
		t.Errorf("the rank is %d, expected %d", rank, scoring.RankNoMemory)
	}
}

func TestScore_DemandIncludesUnlistedPodsOnce(t *testing.T) {
	f := newFixture(t, "")
	f.setGroupProfile("resident", objects.NewHotUsage(50))
	var pods []*corev1.Pod
	report := objects.WithUsage(objects.NewIdleReport())
	for i := range 200 {
		pod := f.newGroupPod("resident")
		pod.UID = types.UID(fmt.Sprint(i))
		pods = append(pods, pod)
		if i < v1alpha1.MaxPodUsages {
			report.Usage.Pods = append(report.Usage.Pods, objects.NewPodUsage(pod, objects.NewHotUsage(50)))
		}
	}
	report.Usage.Other = objects.NewHotUsage((200 - v1alpha1.MaxPodUsages) * 50)
	assumed := objects.NewPod("assumed", "1Mi", objects.WithProfileLabel("resident"))
	node := f.addNode("node", report, append(pods, assumed)...)
	if actual := v1alpha1.ToMebibytes(f.plugin.getEntry(node, f.now).Demand.Bytes); actual != 201*50 {
		t.Errorf("the demand is %d MiB, expected %d", actual, 201*50)
	}
}

func TestScore_ProfileChangeInvalidatesNode(t *testing.T) {
	f := newFixture(t, "")
	f.setGroupProfile("incoming", objects.NewHotUsage(8*gib))
	f.addMeasuredNode("node", "resident", []v1alpha1.MemoryUsage{objects.NewHotUsage(gib)})
	pod := f.newGroupPod("incoming")
	before := f.getRank(pod)
	f.setGroupProfile("resident", objects.NewHotUsage(9*gib))
	if after := f.getRank(pod); before != scoring.RankFits || after != scoring.RankNoMemory {
		t.Errorf("the ranks are %d and then %d, expected 1 and 3", before, after)
	}
}

// During the surge, the pod fits on neither occupied node. After the rollout it fits on the node of the old revision.
func TestScore_RolloutPrefersNodeOfOldRevision(t *testing.T) {
	f := newFixture(t, "")
	newReplica := func(revision string) *corev1.Pod {
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: revision, UID: types.UID(revision),
			OwnerReferences: []metav1.OwnerReference{{Kind: "Deployment", Name: "web", UID: "web", Controller: new(true)}},
		}}
		f.requireNoError(f.informers.Apps().V1().ReplicaSets().Informer().GetStore().Add(set))
		pod := objects.NewPod(revision, "1Gi", withController(set.UID))
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = revision
		return pod
	}
	f.setProfile(v1alpha1.WorkloadMemoryProfileSpec{Workload: v1alpha1.Reference{Name: "web", UID: "web"}}, objects.NewHotUsage(10*gib))
	f.addNode("old-revision", objects.WithUsage(objects.NewIdleReport()), newReplica("old"))
	f.addMeasuredNode("other-workload", "other", []v1alpha1.MemoryUsage{objects.NewHotUsage(9 * gib)})
	f.addMeasuredNode("empty", "", nil)
	f.expectRankScores(newReplica("new"), map[string]int64{"old-revision": 62, "other-workload": 57, "empty": 100})
}

func TestScore_DestinationIsReservedAndPreferred(t *testing.T) {
	f := newFixture(t, "")
	eviction := newEviction()
	eviction.Spec.Destination = "destination"
	f.setEviction(eviction)
	f.setGroupProfile("incoming", objects.NewHotUsage(8*gib))
	for _, name := range []string{"destination", "other"} {
		f.addNode(name, objects.WithUsage(objects.NewIdleReport()))
	}
	f.expectRankScores(f.newGroupPod("incoming"), map[string]int64{"destination": 58, "other": 100})
	f.expectRankScores(objects.NewPod("replacement", "1Gi", withController("web")), map[string]int64{"destination": 100, "other": 97})

	eviction.Status.Replacement = &v1alpha1.Replacement{Node: "elsewhere"}
	f.setEviction(eviction)
	f.plugin.nodes.invalidate("destination")
	f.expectRankScores(f.newGroupPod("incoming"), map[string]int64{"destination": 100, "other": 100})
}

func TestSignPod_IncludesEstimate(t *testing.T) {
	f := newFixture(t, "")
	pod := f.newGroupPod("incoming")
	f.setGroupProfile("incoming", objects.NewHotUsage(gib))
	before, _ := f.plugin.SignPod(t.Context(), pod)
	same, _ := f.plugin.SignPod(t.Context(), pod.DeepCopy())
	f.setGroupProfile("incoming", objects.NewHotUsage(2*gib))
	after, _ := f.plugin.SignPod(t.Context(), pod)
	if !reflect.DeepEqual(before, same) || reflect.DeepEqual(before, after) {
		t.Errorf("the signatures are %v, %v for a copy and %v with another estimate, expected only the last to differ", before, same, after)
	}
}
