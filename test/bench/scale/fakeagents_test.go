package scale

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	klog "k8s.io/klog/v2"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/pkg/apis/config"
	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// fakeAgents runs the agent's publishing loop for every node, subject to the RBAC, admission policy
// and flow control of manifests/. Only the samples are simulated, by a nodeModel.
type fakeAgents struct {
	nodes      []*nodeModel
	publishers []*agent.Publisher
	// steadyStateTime is the time by which every agent has started.
	steadyStateTime time.Time
	// allPressured makes every node report Pressured.
	allPressured atomic.Bool

	mu     sync.Mutex
	writes []reportWrite
}

// reportWrite is one completed Publish call.
type reportWrite struct {
	nodeIndex int
	endTime   time.Time
	state     v1alpha1.State
	failed    bool
}

// startFakeAgents publishes an initial report for each node, and starts the nodes' publishing loops.
func (c *cluster) startFakeAgents() {
	heartbeat := config.DefaultAgent().Heartbeat.Duration
	c.fakeAgents = &fakeAgents{nodes: make([]*nodeModel, c.nodeCount)}
	publishers := make([]*agent.Publisher, c.nodeCount)
	c.fakeAgents.publishers = publishers
	c.RunInParallel(c.nodeCount, func(i int) (err error) {
		c.fakeAgents.nodes[i] = newNodeModel(i)
		publishers[i], err = agent.NewPublisher(c.newImpersonatingConfig("swapsched-agent", formatNodeName(i)), formatNodeName(i))
		if err != nil {
			return err
		}
		return publishers[i].Publish(c.Context(), c.fakeAgents.nodes[i].generateReport(false))
	})
	c.fakeAgents.steadyStateTime = time.Now().Add(heartbeat)
	var goroutines sync.WaitGroup
	c.Cleanup(goroutines.Wait)
	for i, publisher := range publishers {
		// Distribute the heartbeats uniformly over the interval, as in a real cluster.
		initialDelay := heartbeat * time.Duration(i) / time.Duration(c.nodeCount)
		if isPressuredNode(i) {
			initialDelay %= v1alpha1.ActiveReportInterval
		}
		goroutines.Go(func() { c.fakeAgents.runAgent(klog.NewContext(c.Context(), klog.Logger{}), i, initialDelay, publisher) })
	}
}

// newImpersonatingConfig returns a config that impersonates serviceAccount, with the node name claim of a pod on node.
func (c *cluster) newImpersonatingConfig(serviceAccount, node string) *rest.Config {
	restConfig := rest.CopyConfig(c.controlPlane.Config)
	restConfig.Impersonate = rest.ImpersonationConfig{
		UserName: serviceaccount.MakeUsername(v1alpha1.Namespace, serviceAccount),
		Extra:    map[string][]string{serviceaccount.NodeNameKey: {node}},
	}
	return restConfig
}

// runAgent runs one node's publishing loop until ctx is canceled. It generates a sample after initialDelay, and then every second.
func (f *fakeAgents) runAgent(ctx context.Context, nodeIndex int, initialDelay time.Duration, publisher *agent.Publisher) {
	publishReport := func(ctx context.Context, report v1alpha1.Report) error {
		err := publisher.Publish(ctx, report)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.writes = append(f.writes, reportWrite{nodeIndex: nodeIndex, endTime: time.Now(), state: report.State, failed: err != nil})
		return err
	}
	generateReports := func(yield func(v1alpha1.Report, error) bool) {
		for delay := initialDelay; ; delay = time.Second {
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
				report := f.nodes[nodeIndex].generateReport(f.allPressured.Load())
				if !yield(report, nil) {
					return
				}
			}
		}
	}
	nodeAgent := agent.Agent{Config: config.DefaultAgent(), Now: time.Now, Publish: publishReport}
	_ = nodeAgent.Run(ctx, generateReports) // generateReports yields no errors.
}

// listWrites returns the writes with an endTime in (start, end], including failed ones.
func (f *fakeAgents) listWrites(start, end time.Time) (writes []reportWrite) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, write := range f.writes {
		if write.endTime.After(start) && !write.endTime.After(end) {
			writes = append(writes, write)
		}
	}
	return writes
}
