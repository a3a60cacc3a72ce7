// Package framework provides test helpers that work on any cluster, real or
// simulated. A helper that gets an error fails the test with Fatal.
package framework

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// maxParallelCalls is the concurrency limit of RunInParallel.
const maxParallelCalls = 16

// Framework combines a test with the admin clients of its cluster.
type Framework struct {
	testing.TB
	Admin *controlplane.Admin
	// Timeout is the timeout of each WaitUntil call. It is not a performance assertion.
	Timeout time.Duration
}

// Must fails the test if err is not nil.
func (f Framework) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// WaitUntil polls check until it returns nil. After f.Timeout it fails the test with description and the last error.
func (f Framework) WaitUntil(description string, check func() error) {
	f.Helper()
	f.Must(controlplane.WaitUntil(f.Context(), description, f.Timeout, func(context.Context) error { return check() }))
}

// RunInParallel calls task with each index in [0, count), at most maxParallelCalls at a time.
func (f Framework) RunInParallel(count int, task func(i int) error) {
	f.Helper()
	var group errgroup.Group
	group.SetLimit(maxParallelCalls)
	for i := range count {
		group.Go(func() error { return task(i) })
	}
	f.Must(group.Wait())
}

// ErrorUnless returns nil if ok is true, and fmt.Errorf(format, args...) otherwise.
func ErrorUnless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Object is an API object of a built-in kind.
type Object interface {
	runtime.Object
	metav1.Object
}

// Create creates each of items, and overwrites it with the API server's response.
func (f Framework) Create(items ...Object) {
	f.Helper()
	for _, item := range items {
		kinds, _, err := scheme.Scheme.ObjectKinds(item)
		f.Must(err)
		resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
		prefix := "/apis/"
		if resource.Group == "" {
			prefix = "/api/"
		}
		body, err := json.Marshal(item)
		f.Must(err)
		request := f.Admin.Kube.Discovery().RESTClient().Post().
			AbsPath(prefix+resource.GroupVersion().String()).
			NamespaceIfScoped(item.GetNamespace(), item.GetNamespace() != "").
			Resource(resource.Resource).
			SetHeader("Content-Type", "application/json").
			Body(body)
		f.Must(request.Do(f.Context()).Into(item))
	}
}

// CreateNamespace creates a namespace and waits for its default ServiceAccount, which pod admission requires.
func (f Framework) CreateNamespace(name string) {
	f.Helper()
	f.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	f.WaitUntil("the default ServiceAccount of namespace "+name, func() error {
		_, err := f.Admin.Kube.CoreV1().ServiceAccounts(name).Get(f.Context(), "default", metav1.GetOptions{})
		return err
	})
}

// WaitForEvents waits until namespace has at least one Event with the given reason, and returns all such Events.
func (f Framework) WaitForEvents(namespace, reason string) (events []corev1.Event) {
	f.Helper()
	f.WaitUntil("an Event with reason "+reason, func() error {
		list, err := f.Admin.Kube.CoreV1().Events(namespace).List(f.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		f.Must(err)
		events = list.Items
		return ErrorUnless(len(events) > 0, "namespace %q has 0 such Events, expected at least 1", namespace)
	})
	return events
}
