// Package skip holds the result of a check that excludes a pod from eviction.
package skip

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Reason is why a candidate is not evicted. A check returns nil if it passes.
type Reason struct {
	Code v1alpha1.Reason
	// Message holds no value that changes from run to run, since each change is a write to the API server.
	Message string
	// IsTransient is true if a retry within seconds may succeed.
	IsTransient bool
}

// Newf returns a Reason that is not transient.
func Newf(code v1alpha1.Reason, format string, args ...any) *Reason {
	return &Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// FromError returns the Reason for a failed request to the API server, with the message "description: err".
func FromError(code v1alpha1.Reason, description string, err error) *Reason {
	return &Reason{Code: code, Message: fmt.Sprintf("%s: %v", description, err), IsTransient: isTransient(err)}
}

// isTransient reports whether err comes from a slow or unavailable API server. It uses the
// status reason, since an admission webhook's denial can have any status code.
func isTransient(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return true
	}
	switch status.Status().Reason {
	case metav1.StatusReasonTimeout, metav1.StatusReasonServerTimeout, metav1.StatusReasonInternalError,
		metav1.StatusReasonServiceUnavailable, metav1.StatusReasonTooManyRequests, metav1.StatusReasonConflict:
		return true
	default:
		return false
	}
}
