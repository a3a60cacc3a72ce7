package cgroup

// Error is returned if a node cannot be sampled.
type Error struct {
	// Reason is the value for Report.Reason.
	Reason string
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }
