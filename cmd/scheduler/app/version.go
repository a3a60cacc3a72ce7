package app

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"

	supported "github.com/swapsched/swapsched/internal/version"
)

const emulatedVersionFlag = "emulated-version"

// matchServerVersion makes the scheduler emulate the API server's minor
// version. A newer scheduler would wait indefinitely for resources that the server lacks.
func (c *command) matchServerVersion(ctx context.Context, flags *pflag.FlagSet) error {
	if flags.Changed(emulatedVersionFlag) || c.WriteConfigTo != "" {
		return nil
	}
	info, err := c.getServerVersion(ctx)
	if err != nil {
		return err
	}
	emulated, err := getEmulatedVersion(info)
	if err != nil {
		return err
	}
	klog.InfoS("Matching the API server", "server", info.GitVersion, "emulatedVersion", emulated,
		"supported", fmt.Sprintf("%v to %v", supported.Oldest, supported.Newest))
	return flags.Set(emulatedVersionFlag, emulated.String())
}

// getEmulatedVersion returns the server version in info, capped at supported.Newest. A newer server still
// serves the stable APIs, and an error would leave pods Pending after a cluster upgrade.
func getEmulatedVersion(info *apiversion.Info) (*version.Version, error) {
	server, err := supported.GetServerVersion(info)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the API server's version; set --%s: %w", emulatedVersionFlag, err)
	case server.LessThan(supported.Oldest):
		return nil, fmt.Errorf("the API server is Kubernetes %v, and this build supports %v to %v", server, supported.Oldest, supported.Newest)
	case server.GreaterThan(supported.Newest):
		klog.Warningf("The API server is Kubernetes %v, and this build supports %v to %v. Continuing with an untested version.",
			server, supported.Oldest, supported.Newest)
		return supported.Newest, nil
	}
	return server, nil
}

// getServerVersion retries until the API server responds, as kube-scheduler does.
func (c *command) getServerVersion(ctx context.Context) (info *apiversion.Info, err error) {
	kubeconfig := c.Deprecated.Kubeconfig
	if c.ConfigFile != "" {
		cfg, err := options.LoadConfigFromFile(klog.Background(), c.ConfigFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.ConfigFile, err)
		}
		kubeconfig = cfg.ClientConnection.Kubeconfig
	}
	rest, err := clientcmd.BuildConfigFromFlags(c.Master, kubeconfig)
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfig(rest)
	if err != nil {
		return nil, err
	}
	err = wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) {
		var err error
		info, err = server.ServerVersion()
		if err != nil {
			klog.ErrorS(err, "Waiting for the API server")
		}
		return err == nil, nil
	})
	return info, err
}
