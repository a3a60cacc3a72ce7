package cgroup

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// swapLimitTTL is how long a pod's swap limit is cached. It rarely changes, and requires one read per container.
const swapLimitTTL = time.Minute

type cachedSwapLimit struct {
	bytes     int64
	expiresAt time.Duration
}

// IsSwapDenied reports whether at least one container has a finite memory.swap.max, and all such limits are 0.
func (r *Reader) IsSwapDenied(files Files) (denied bool) {
	for _, podDir := range findPodDirs(files, r.kubepodsDir) {
		bytes, hasLimit := sumSwapLimits(files, podDir)
		if bytes > 0 {
			return false
		}
		denied = denied || hasLimit
	}
	return denied
}

// ReadSwapLimit returns the swap limit of a pod from the latest call of ReadPods, or 0 if it is unknown.
func (r *Reader) ReadSwapLimit(files Files, uid types.UID) v1alpha1.Mebibytes {
	return v1alpha1.ToMebibytes(r.getSwapLimit(files, uid))
}

func (r *Reader) getSwapLimit(files Files, uid types.UID) int64 {
	cached, found := r.swapLimits[uid]
	if found {
		return cached.bytes
	}
	if r.swapLimits == nil {
		r.swapLimits = map[types.UID]cachedSwapLimit{}
	}
	bytes, _ := sumSwapLimits(files, r.podDirs[uid])
	r.swapLimits[uid] = cachedSwapLimit{bytes: bytes, expiresAt: r.now + swapLimitTTL}
	return bytes
}

// sumSwapLimits returns the sum of memory.swap.max over a pod's containers, and whether any has a limit.
// It skips the value "max", which the sandbox container has.
func sumSwapLimits(files Files, podDir string) (bytes int64, hasLimit bool) {
	for _, containerDir := range listChildDirs(files, []string{podDir}) {
		p := &parser{files: files}
		limit := p.readFile(containerDir + "/memory.swap.max").parseSingleValue()
		if p.err == nil && limit < maxBytes {
			bytes = min(maxBytes, bytes+limit)
			hasLimit = true
		}
	}
	return bytes, hasLimit
}
