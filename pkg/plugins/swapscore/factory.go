package swapscore

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/swapsched/swapsched/internal/cache"
	"github.com/swapsched/swapsched/pkg/client"
)

// Factory creates SwapScore for each profile of one scheduler. The zero value is ready to use.
type Factory struct {
	// Client and Cache are set by the first call of New, and shared by all profiles.
	Client client.Interface
	Cache  *cache.Cache
	// Plugins holds the created plugins by their profile's name.
	Plugins map[string]*Plugin
}

// New is a plugin factory for the scheduler's registry.
func (f *Factory) New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	if f.Cache == nil {
		if err := f.startCache(ctx, handle); err != nil {
			return nil, err
		}
	}
	plugin, err := newPlugin(args, f.Cache)
	if err != nil {
		return nil, err
	}
	plugin.handle = handle
	f.Plugins[handle.ProfileName()] = plugin
	return plugin, nil
}

func (f *Factory) startCache(ctx context.Context, handle fwk.Handle) (err error) {
	clock := client.NewServerClock()
	config := rest.CopyConfig(handle.KubeConfig())
	config.Wrap(clock.WrapTransport)
	f.Client, err = client.New(config)
	if err != nil {
		return err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	f.Cache, err = cache.New(f.Client, cache.NewJobClient(metadataClient), handle.SharedInformerFactory(), clock.Now)
	if err != nil {
		return err
	}
	f.Plugins = map[string]*Plugin{}
	f.Cache.Start(ctx)
	return nil
}
