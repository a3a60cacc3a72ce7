package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Image is the name of the swapsched image that "make image" builds.
const Image = "swapsched:dev"

// InstallManifests applies manifests/, deletes the scheduler's Deployment, and waits until the API server serves each CRD.
func (a *Admin) InstallManifests(ctx context.Context) error {
	if _, err := a.RunKubectl(ctx, "apply", "--server-side", "--force-conflicts", "-k", "manifests"); err != nil {
		return err
	}
	if err := a.Kube.AppsV1().Deployments(v1alpha1.Namespace).Delete(ctx, v1alpha1.SchedulerName, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return WaitUntil(ctx, "the CRDs to be served", StartTimeout, func(ctx context.Context) error {
		_, reportsErr := a.Swap.NodeSwapPressures().List(ctx, metav1.ListOptions{})
		_, evictionsErr := a.Swap.SwapEvictions("").List(ctx, metav1.ListOptions{})
		_, profilesErr := a.Swap.WorkloadMemoryProfiles("").List(ctx, metav1.ListOptions{})
		return errors.Join(reportsErr, evictionsErr, profilesErr)
	})
}

// PrepareSchedulerFlags writes a kubeconfig and a DeschedulerConfiguration, and returns the flags that run swap-scheduler
// with the ServiceAccount and scheduler config of manifests/. deschedulerYAML is appended to the DeschedulerConfiguration.
func (c *ControlPlane) PrepareSchedulerFlags(ctx context.Context, deschedulerYAML string) ([]string, error) {
	config, err := c.NewServiceAccountConfig(ctx, v1alpha1.Namespace, v1alpha1.SchedulerName, nil)
	if err != nil {
		return nil, err
	}
	kubeconfig := c.GetPath("scheduler.kubeconfig")
	if err := WriteKubeconfig(kubeconfig, config); err != nil {
		return nil, err
	}
	const typeMetaYAML = "apiVersion: config.swapsched.io/v1alpha1\nkind: DeschedulerConfiguration\n"
	deschedulerConfigPath := c.GetPath("descheduler.yaml")
	if err := os.WriteFile(deschedulerConfigPath, []byte(typeMetaYAML+deschedulerYAML), 0o600); err != nil {
		return nil, err
	}
	return []string{
		"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
		"--config=" + filepath.Join(GetProjectRoot(), "manifests/config/scheduler.yaml"), "--descheduler-config=" + deschedulerConfigPath,
		"--bind-address=127.0.0.1", "--secure-port=0",
	}, nil
}

// DeployComponents runs "make deploy" with IMAGE=Image and WITH=components, and waits for the rollout.
// It cordons excludedNodes until then, so that the scheduler's pods run on other nodes.
func (a *Admin) DeployComponents(ctx context.Context, components string, excludedNodes ...string) error {
	cordonErr := a.runKubectlOnNodes(ctx, "cordon", excludedNodes)
	deployErr := a.RunMake(ctx, "deploy", "IMAGE="+Image, "WITH="+components)
	if err := errors.Join(cordonErr, deployErr); err != nil {
		return err
	}
	rolloutErr := a.WaitForRollout(ctx)
	uncordonErr := a.runKubectlOnNodes(ctx, "uncordon", excludedNodes)
	return errors.Join(rolloutErr, uncordonErr)
}

// WaitForRollout waits until swapsched's Deployments and DaemonSets are rolled out and every NodeSwapPressure is Calm.
func (a *Admin) WaitForRollout(ctx context.Context) error {
	_, err := a.RunKubectl(ctx, "rollout", "status", "--namespace", v1alpha1.Namespace, "--timeout", NodeTimeout.String(),
		"deployment,daemonset")
	if err != nil {
		return err
	}
	// An agent is Ready only after its first report, so the list includes every node.
	return WaitUntil(ctx, "all nodes to be Calm", NodeTimeout, func(ctx context.Context) error {
		reports, err := a.Swap.NodeSwapPressures().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, report := range reports.Items {
			if report.Status.State != v1alpha1.Calm {
				return fmt.Errorf("node %s is %s, expected Calm: %s", report.Name, report.Status.State, report.Status.Message)
			}
		}
		return nil
	})
}

// runKubectlOnNodes runs "kubectl subcommand nodes...". It does nothing if nodes is empty.
func (a *Admin) runKubectlOnNodes(ctx context.Context, subcommand string, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	_, err := a.RunKubectl(ctx, append([]string{subcommand}, nodes...)...)
	return err
}
