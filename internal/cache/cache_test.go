package cache

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/test/framework/objects"
)

func TestStart_UnreadableResourceDoesNotBlock(t *testing.T) {
	resource := v1alpha1.GroupVersion.WithResource("swapevictions").GroupResource()
	for _, tc := range []struct {
		name string
		err  error
	}{
		{name: "MissingCRD", err: apierrors.NewNotFound(resource, "")},
		{name: "MissingRBACPermission", err: apierrors.NewForbidden(resource, "", errors.New("no role"))},
	} {
		t.Run(tc.name, func(t *testing.T) {
			runWithFixture(t, func(f *fixture) {
				var isReadable atomic.Bool
				f.swapClient.PrependReactor("list", resource.Resource, func(clienttesting.Action) (bool, runtime.Object, error) {
					return !isReadable.Load(), nil, tc.err
				})
				f.createReport(newReport("a", objects.NewIdleReport()))
				f.createEviction(newEviction("a", "web", v1alpha1.SwapEvictionStatus{}))
				logger := ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true)))
				f.cache.Start(klog.NewContext(f.Context(), logger))
				f.informers.Start(f.Context().Done())
				synctest.Wait()

				for informerType, hasSynced := range f.informers.WaitForCacheSync(f.Context().Done()) {
					if !hasSynced {
						f.Errorf("the scheduler's informer for %v has not synced, expected it to", informerType)
					}
				}
				f.expectState(v1alpha1.Calm)
				expectNames(f, "ListEvictions of an unreadable resource", f.cache.ListEvictions())
				if f.cache.HasSynced() {
					f.Error("HasSynced is true with an unreadable resource, expected false")
				}
				const expectedMessage = "Cannot read SwapEviction"
				if log := logger.GetSink().(ktesting.Underlier).GetBuffer().String(); !strings.Contains(log, expectedMessage) {
					f.Errorf("the log is %q, expected it to contain %q", log, expectedMessage)
				}

				isReadable.Store(true)
				time.Sleep(maxRelistDelay)
				synctest.Wait()
				expectNames(f, "ListEvictions of a readable resource", f.cache.ListEvictions(), "a")
				if !f.cache.HasSynced() {
					f.Error("HasSynced is false with both resources readable, expected true")
				}
			})
		})
	}
}
