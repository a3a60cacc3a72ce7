package app

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	componentconfig "k8s.io/component-base/config/v1alpha1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/utils/ptr"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// A lease request times out after renewDeadline/2, and the scheduler exits after renewDeadline. With
// kube-scheduler's default of 10 s, a brief stall of the API server terminates the process.
const (
	leaseDuration = 40 * time.Second
	renewDeadline = 30 * time.Second
)

// registerDefaults applies swapsched's defaults before kube-scheduler's, with or without a config file.
// Otherwise a file that omits a name would take over the lease and the pods of the cluster's kube-scheduler.
func (c *command) registerDefaults(flags *pflag.FlagSet) {
	hasLeaseFlags := flags.Changed("leader-elect-lease-duration") || flags.Changed("leader-elect-renew-deadline")
	patchDefaulting(func(cfg *configv1.KubeSchedulerConfiguration) {
		// kube-scheduler ignores --kubeconfig if there is a config file.
		cfg.ClientConnection.Kubeconfig = cmp.Or(cfg.ClientConnection.Kubeconfig, c.Deprecated.Kubeconfig)
		if c.isOnlyScheduler {
			setOnlySchedulerDefaults(cfg)
		} else if !hasLeaseFlags {
			setLeaseTimeouts(&cfg.LeaderElection)
		}
		setDefaults(cfg, c.namespace)
	})
}

// setOnlySchedulerDefaults defaults cfg to kube-scheduler's lease, so that the two schedulers never
// run concurrently during a control plane's migration between them.
func setOnlySchedulerDefaults(cfg *configv1.KubeSchedulerConfiguration) {
	lease := &cfg.LeaderElection
	lease.ResourceName = cmp.Or(lease.ResourceName, configv1.SchedulerDefaultLockObjectName)
	lease.ResourceNamespace = cmp.Or(lease.ResourceNamespace, configv1.SchedulerDefaultLockObjectNamespace)
	if len(cfg.Profiles) == 1 {
		cfg.Profiles[0].SchedulerName = cmp.Or(cfg.Profiles[0].SchedulerName, new(corev1.DefaultSchedulerName))
	}
	for _, name := range []string{corev1.DefaultSchedulerName, v1alpha1.SchedulerName} {
		hasName := func(profile configv1.KubeSchedulerProfile) bool { return ptr.Deref(profile.SchedulerName, "") == name }
		if !slices.ContainsFunc(cfg.Profiles, hasName) {
			cfg.Profiles = append(cfg.Profiles, configv1.KubeSchedulerProfile{SchedulerName: &name})
		}
	}
}

func setDefaults(cfg *configv1.KubeSchedulerConfiguration, namespace string) {
	lease := &cfg.LeaderElection
	lease.ResourceName = cmp.Or(lease.ResourceName, v1alpha1.SchedulerName)
	lease.ResourceNamespace = cmp.Or(lease.ResourceNamespace, namespace)
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = make([]configv1.KubeSchedulerProfile, 1)
	}
	if len(cfg.Profiles) == 1 {
		cfg.Profiles[0].SchedulerName = cmp.Or(cfg.Profiles[0].SchedulerName, new(v1alpha1.SchedulerName))
	}
	for i := range cfg.Profiles {
		cfg.Profiles[i].Plugins = cmp.Or(cfg.Profiles[i].Plugins, &configv1.Plugins{})
		enableSwapScore(cfg.Profiles[i].Plugins)
	}
}

// setLeaseTimeouts sets both timeouts or neither, since renewDeadline must be less than leaseDuration.
func setLeaseTimeouts(election *componentconfig.LeaderElectionConfiguration) {
	if election.LeaseDuration.Duration == 0 && election.RenewDeadline.Duration == 0 {
		election.LeaseDuration.Duration = leaseDuration
		election.RenewDeadline.Duration = renewDeadline
	}
}

// validateProfileNames rejects a profile that would compete with kube-scheduler for its pods.
func (c *command) validateProfileNames(profiles []schedulerconfig.KubeSchedulerProfile) error {
	for i, profile := range profiles {
		if profile.SchedulerName == corev1.DefaultSchedulerName && !c.isOnlyScheduler {
			return fmt.Errorf("profiles[%d].schedulerName is %q, whose pods belong to kube-scheduler: "+
				"remove or rename the profile, or pass --only-scheduler to replace kube-scheduler", i, profile.SchedulerName)
		}
	}
	return nil
}
