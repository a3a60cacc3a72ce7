package agent

import (
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/swapsched/swapsched/internal/workingset"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// A report is valid for two write intervals plus validityMargin, so that it does not expire after one failed write
	// or during a restart of the API server.
	validityMargin = 25 * time.Second
	// The rate limiter allows writeBurst writes, and then one every writeInterval. One incident needs three writes:
	// Pressured, Thrashing and Calm.
	writeBurst    = 5
	writeInterval = 5 * time.Second

	// A Calm node's report is also written when its refault rate has changed by a factor
	// of rateChangeFactor and by minRateChange, but at most every rateRefreshInterval.
	rateChangeFactor    = 2
	minRateChange       = 50
	rateRefreshInterval = time.Minute
)

// WritePolicy decides when a report is written, and which pods Report.Usage lists.
type WritePolicy struct {
	heartbeat time.Duration
	rng       *rand.Rand
	limiter   *rate.Limiter
	selector  workingset.Selector
	// written is the report that is stored in the API server, or nil if that is unknown.
	written   *v1alpha1.Report
	writtenAt time.Time
	dueAt     time.Time
}

// NewWritePolicy returns a policy whose jitter is determined by seed.
func NewWritePolicy(heartbeat time.Duration, seed uint64) *WritePolicy {
	return &WritePolicy{
		heartbeat: heartbeat,
		rng:       rand.New(rand.NewPCG(seed, 0)),
		limiter:   rate.NewLimiter(rate.Every(writeInterval), writeBurst),
	}
}

// ReserveWrite reports whether the report is to be written now, and if so takes a token from the limiter.
func (p *WritePolicy) ReserveWrite(report *v1alpha1.Report, now time.Time) bool {
	return p.needsWrite(report, now) && p.limiter.AllowN(now, 1)
}

// PrepareReport returns report as it is to be written: with its validity period, and with its lists bounded.
func (p *WritePolicy) PrepareReport(report v1alpha1.Report) v1alpha1.Report {
	report.ValidForSeconds = p.getValidForSeconds(&report)
	report.Usage = p.selector.SelectPods(report.Usage)
	return report
}

func (p *WritePolicy) needsWrite(report *v1alpha1.Report, now time.Time) bool {
	age := now.Sub(p.writtenAt)
	switch {
	case p.written == nil || !now.Before(p.dueAt):
		return true
	case report.State != p.written.State || report.Reason != p.written.Reason:
		return true
	case !collectPersistentVerdicts(report).Equal(collectPersistentVerdicts(p.written)):
		return true
	case p.selector.IsWriteDue(report, age):
		return true
	case age >= rateRefreshInterval && hasRateChanged(p.written.Paging, report.Paging):
		return true
	}
	return age >= v1alpha1.ActiveReportInterval && hasMemoryDrifted(p.written.Memory, report.Memory)
}

// RecordWrite schedules the next periodic write. The jitter desynchronizes agents that started at the same time.
func (p *WritePolicy) RecordWrite(report *v1alpha1.Report, now time.Time) {
	interval := p.getInterval(report)
	p.written = report
	p.writtenAt = now
	p.dueAt = now.Add(interval - time.Duration(p.rng.Int64N(int64(interval/5))))
	p.selector.RecordWrite(report.Usage)
}

func (p *WritePolicy) getInterval(report *v1alpha1.Report) time.Duration {
	if report.State == v1alpha1.Pressured {
		return min(v1alpha1.ActiveReportInterval, p.heartbeat)
	}
	return p.heartbeat
}

func (p *WritePolicy) getValidForSeconds(report *v1alpha1.Report) int32 {
	return int32((2*p.getInterval(report) + validityMargin).Seconds())
}

type podVerdict struct {
	uid     types.UID
	verdict v1alpha1.Verdict
}

func collectPersistentVerdicts(report *v1alpha1.Report) sets.Set[podVerdict] {
	verdicts := sets.New[podVerdict]()
	for _, pod := range report.Pods {
		if pod.Verdict.IsPersistent() {
			verdicts.Insert(podVerdict{uid: pod.UID, verdict: pod.Verdict})
		}
	}
	return verdicts
}

func hasRateChanged(previous, current *v1alpha1.Paging) bool {
	if previous == nil || current == nil {
		return false
	}
	lower := min(previous.RefaultsPerSecond, current.RefaultsPerSecond)
	higher := max(previous.RefaultsPerSecond, current.RefaultsPerSecond)
	return higher-lower >= minRateChange && higher >= rateChangeFactor*lower
}

func hasMemoryDrifted(previous, current *v1alpha1.NodeMemory) bool {
	if previous == nil || current == nil {
		return false
	}
	freeChange := current.FreeMiB - previous.FreeMiB
	swapChange := current.SwapUsedMiB - previous.SwapUsedMiB
	return max(freeChange, -freeChange, swapChange, -swapChange)*100 >= current.TotalMiB*v1alpha1.DriftPercent
}
