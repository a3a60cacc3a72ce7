package filter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/descheduler/skip"
	"github.com/swapsched/swapsched/pkg/descheduler/strategy"
)

// CheckVolumes excludes a pod whose data would be lost, or whose volume is bound to its node.
func (f *Filter) CheckVolumes(c *strategy.Candidate) *skip.Reason {
	for i := range c.Victim.Spec.Volumes {
		if reason := f.checkVolume(c, &c.Victim.Spec.Volumes[i]); reason != nil {
			return reason
		}
	}
	return nil
}

func (f *Filter) checkVolume(c *strategy.Candidate, volume *corev1.Volume) *skip.Reason {
	isWritableCSI := volume.CSI != nil && !ptr.Deref(volume.CSI.ReadOnly, false)
	switch {
	case volume.EmptyDir != nil:
		return f.checkEmptyDir(c.Victim, volume)
	case volume.HostPath != nil:
		return f.checkHostPath(c.Victim, volume)
	case volume.Ephemeral != nil:
		return skip.Newf(v1alpha1.ReasonLocalData, "volume %s would be lost, and the topology of a new one cannot be checked", volume.Name)
	case isWritableCSI && !hasOptedIn(c.Victim) && !f.isReleasedByOtherTool(c.Victim, volume):
		return skip.Newf(v1alpha1.ReasonLocalData, "volume %s would be lost%s", volume.Name, optInHint)
	case volume.PersistentVolumeClaim != nil:
		return f.checkClaim(c, volume.PersistentVolumeClaim.ClaimName)
	}
	return nil
}

// checkClaim checks two constraints that the Filter plugins omit: a volume on the node's disk, and a shared single-node volume.
func (f *Filter) checkClaim(c *strategy.Candidate, name string) *skip.Reason {
	var volume *corev1.PersistentVolume
	claim, err := f.Claims.PersistentVolumeClaims(c.Victim.Namespace).Get(name)
	if err == nil {
		volume, err = f.Volumes.Get(claim.Spec.VolumeName)
	}
	switch {
	case err != nil:
		return skip.Newf(v1alpha1.ReasonLocalData, "claim %s has no known volume", name)
	case volume.Spec.HostPath != nil || volume.Spec.Local != nil:
		return skip.Newf(v1alpha1.ReasonLocalData, "claim %s is stored on the node", name)
	case slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany):
		return nil
	case f.CountClaimUsers(c.NodeName(), c.Victim.Namespace+"/"+name) > 1:
		return skip.Newf(v1alpha1.ReasonLocalData, "claim %s attaches to one node at a time, and another pod on this node uses it", name)
	}
	return nil
}
