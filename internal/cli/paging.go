package cli

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/internal/cli/cluster"
	"github.com/swapsched/swapsched/internal/cli/text"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// pagingSample holds the fields that nodeRow and podRow share. A field is nil if its value is unknown.
type pagingSample struct {
	Paging     *v1alpha1.Paging `json:"paging,omitempty"`
	AgeSeconds *int64           `json:"ageSeconds,omitempty"`
}

func newPagingSample(node cluster.Node, paging *v1alpha1.Paging) pagingSample {
	return pagingSample{Paging: paging, AgeSeconds: new(int64(node.ReportAge.Seconds()))}
}

// getRefaultRate returns Paging.RefaultsPerSecond, or -1 if it is unknown.
func (s pagingSample) getRefaultRate() int64 {
	if s.Paging == nil {
		return -1
	}
	return s.Paging.RefaultsPerSecond
}

// getStallPercent returns Paging.StallPercent, or -1 if it is unknown.
func (s pagingSample) getStallPercent() int32 {
	if s.Paging == nil {
		return -1
	}
	return ptr.Deref(s.Paging.StallPercent, -1)
}

func (s pagingSample) formatRefaultRate() string {
	if s.Paging == nil {
		return text.None
	}
	return fmt.Sprint(s.Paging.RefaultsPerSecond)
}

func (s pagingSample) formatStall() string {
	if s.Paging == nil {
		return text.None
	}
	return text.FormatStall(*s.Paging)
}

func (s pagingSample) formatAge() string {
	if s.AgeSeconds == nil {
		return text.None
	}
	return text.FormatAge(time.Duration(*s.AgeSeconds) * time.Second)
}
