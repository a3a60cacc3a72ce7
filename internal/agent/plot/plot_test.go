package plot

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestTimeline_DownsamplingPreservesMaximum(t *testing.T) {
	timeline := NewTimeline("day")
	calm := objects.NewIdleReport()
	pressured := objects.NewPressuredReport(900, 30)
	for second := range 86400 {
		if second == 50000 {
			timeline.AddReport(float64(second), &pressured)
		} else {
			timeline.AddReport(float64(second), &calm)
		}
	}
	segments := timeline.findSegments(func(b bucket) bool { return b.maxValues[refaultSeries] == 900 })
	if len(timeline.buckets) > maxBuckets {
		t.Errorf("got %d buckets, expected at most %d", len(timeline.buckets), maxBuckets)
	}
	if len(segments) != 1 || len(segments[0]) != 1 || segments[0][0].start > 50000 || segments[0][0].end < 50000 {
		t.Errorf("got segments %+v with the maximum, expected one bucket that includes second 50000", segments)
	}
}

func TestRenderSVG_SingleFrameWithEscapedTitle(t *testing.T) {
	timeline := NewTimeline("<script>&\x1b.gz")
	timeline.AddReport(0, &v1alpha1.Report{State: v1alpha1.Unknown})
	svg := RenderSVG([]*Timeline{timeline}, config.DefaultAgent().Thresholds)
	var root struct{ XMLName xml.Name }
	err := xml.Unmarshal(svg, &root)
	if err != nil || !strings.Contains(string(svg), "&lt;script&gt;&amp;") || strings.Contains(string(svg), "NaN") {
		t.Errorf("got error %v, expected valid XML with an escaped title and no NaN:\n%s", err, svg)
	}
}
