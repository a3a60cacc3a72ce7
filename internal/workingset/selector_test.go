package workingset

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// newReport returns the report of a node with 256 GiB of RAM and one pod for each footprint.
func newReport(footprints ...v1alpha1.Mebibytes) *v1alpha1.Report {
	pods := make([]v1alpha1.PodUsage, len(footprints))
	for i, footprint := range footprints {
		pods[i] = v1alpha1.PodUsage{
			UID:         types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", i)),
			MemoryUsage: v1alpha1.MemoryUsage{FootprintMiB: footprint, WorkingSetMiB: footprint, Basis: v1alpha1.BasisFootprint},
		}
	}
	return &v1alpha1.Report{Memory: &v1alpha1.NodeMemory{TotalMiB: 256 << 10}, Usage: BuildNodeUsage(pods, 256<<10)}
}

func TestSelector_PublishesEachOf500PodsInBoundedReports(t *testing.T) {
	var footprints []v1alpha1.Mebibytes
	var totalMiB v1alpha1.Mebibytes
	for i := range v1alpha1.Mebibytes(500) {
		footprints = append(footprints, 128+i)
		totalMiB += 128 + i
	}
	report := newReport(footprints...)
	var selector Selector
	published := sets.New[types.UID]()
	var writtenAt time.Duration
	for at := time.Duration(0); at < 10*time.Minute; at += time.Second {
		if at > 0 && !selector.IsWriteDue(report, at-writtenAt) {
			continue
		}
		selected := selector.SelectPods(report.Usage)
		selector.RecordWrite(report.Usage)
		writtenAt = at
		sumMiB := selected.Other.FootprintMiB
		for _, pod := range selected.Pods {
			published.Insert(pod.UID)
			sumMiB += pod.FootprintMiB
		}
		data, err := json.Marshal(selected)
		if err != nil || len(data) > 8<<10 || sumMiB != totalMiB || selected.Pods[0].FootprintMiB != 627 {
			t.Fatalf("got %d bytes, %d MiB and error %v, expected at most 8 KiB, %d MiB and the largest pod first", len(data), sumMiB, err, totalMiB)
		}
	}
	if published.Len() != 500 {
		t.Errorf("%d pods were published within 10 minutes, expected 500", published.Len())
	}
	if selector.IsWriteDue(report, time.Hour) {
		t.Error("a write is due after all pods were published, expected none")
	}
}

func TestSelector_IsWriteDue(t *testing.T) {
	const large = 16 << 10
	for _, tc := range []struct {
		name               string
		published, current v1alpha1.Mebibytes
		age                time.Duration
		expected           bool
	}{
		{name: "NewLargePod", current: large, age: 30 * time.Second, expected: true},
		{name: "NewLargePodJustAfterWrite", current: large, age: 29 * time.Second},
		{name: "LargePodGrewByFifth", published: large, current: large * 6 / 5, age: time.Minute, expected: true},
		{name: "LargePodGrewByTwentieth", published: large, current: large * 21 / 20, age: time.Hour},
		{name: "LargePodShrank", published: 2 * large, current: large, age: time.Hour},
		{name: "NewMediumPodAfter4Minutes", current: 128, age: 4 * time.Minute},
		{name: "NewMediumPodAfter5Minutes", current: 128, age: 5 * time.Minute, expected: true},
		{name: "NewSmallPod", current: 127, age: time.Hour},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var selector Selector
			selector.RecordWrite(newReport(tc.published).Usage)
			if actual := selector.IsWriteDue(newReport(tc.current), tc.age); actual != tc.expected {
				t.Errorf("got %t, expected %t", actual, tc.expected)
			}
		})
	}
}
