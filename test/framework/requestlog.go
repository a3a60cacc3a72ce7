package framework

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/swapsched/swapsched/test/workload/latency"
)

// RequestLog holds the requests that a test/workload pod has logged.
type RequestLog struct {
	mu           sync.Mutex
	requests     []latency.Request
	lastLineTime time.Time
	// clockSkew estimates the host's clock minus the guest's: the minimum of time.Since(Line.At) over all lines.
	clockSkew time.Duration
}

// FollowRequestLog returns a RequestLog that a goroutine fills from pod's log until the pod is deleted.
// It reconnects after a connection error or a container restart.
func (f Framework) FollowRequestLog(pod *corev1.Pod) *RequestLog {
	requestLog := &RequestLog{clockSkew: time.Hour}
	go func() {
		_ = wait.PollUntilContextCancel(f.Context(), time.Second, true, func(ctx context.Context) (deleted bool, _ error) {
			options := &corev1.PodLogOptions{Container: "main", Follow: true}
			stream, err := f.Admin.Kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
			if err == nil {
				defer stream.Close()
				requestLog.readLines(stream)
			}
			return apierrors.IsNotFound(err), nil
		})
	}()
	return requestLog
}

// readLines appends the requests of each line in stream that is newer than lastLineTime.
func (l *RequestLog) readLines(stream io.Reader) {
	scanner := bufio.NewScanner(stream)
	for scanner.Scan() {
		var line latency.Line
		err := json.Unmarshal(scanner.Bytes(), &line)
		if err != nil || !line.At.After(l.lastLineTime) {
			continue
		}
		l.mu.Lock()
		l.requests = append(l.requests, line.Requests...)
		l.lastLineTime = line.At
		l.clockSkew = min(l.clockSkew, time.Since(line.At))
		l.mu.Unlock()
	}
}

// ListRequestsSince returns the requests whose Due is after since. Due is converted to the host's clock first.
func (l *RequestLog) ListRequestsSince(since time.Time) (requests []latency.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, request := range l.requests {
		request.Due = request.Due.Add(l.clockSkew)
		if request.Due.After(since) {
			requests = append(requests, request)
		}
	}
	return requests
}
