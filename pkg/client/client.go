// Package client is a typed client for the swapsched.io API group. It does not
// import Kubernetes' clientset, which would double the agent's memory.
package client

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

// Interface returns a typed client for each resource of the API group.
type Interface interface {
	NodeSwapPressures() NodeSwapPressureInterface
	// SwapEvictions returns the client for one namespace, or for all if namespace is "".
	SwapEvictions(namespace string) SwapEvictionInterface
	// WorkloadMemoryProfiles returns the client for one namespace, or for all if namespace is "".
	WorkloadMemoryProfiles(namespace string) WorkloadMemoryProfileInterface
}

// ResourceInterface has the verbs of a resource with the object type T and the list type L.
type ResourceInterface[T, L runtime.Object] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
	Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error)
	Update(ctx context.Context, object T, options metav1.UpdateOptions) (T, error)
	Patch(
		ctx context.Context, name string, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string,
	) (T, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

type (
	// NodeSwapPressureInterface has the verbs of NodeSwapPressure.
	NodeSwapPressureInterface = ResourceInterface[*v1alpha1.NodeSwapPressure, *v1alpha1.NodeSwapPressureList]
	// SwapEvictionInterface has the verbs of SwapEviction.
	SwapEvictionInterface = ResourceInterface[*v1alpha1.SwapEviction, *v1alpha1.SwapEvictionList]
)

// WorkloadMemoryProfileInterface has the verbs of WorkloadMemoryProfile.
type WorkloadMemoryProfileInterface interface {
	ResourceInterface[*v1alpha1.WorkloadMemoryProfile, *v1alpha1.WorkloadMemoryProfileList]
	UpdateStatus(context.Context, *v1alpha1.WorkloadMemoryProfile, metav1.UpdateOptions) (*v1alpha1.WorkloadMemoryProfile, error)
}

// Client implements Interface for an API server.
type Client struct {
	rest           rest.Interface
	parameterCodec runtime.ParameterCodec
}

var _ Interface = (*Client)(nil)

// New returns a client that uses JSON, as custom resources require.
func New(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	v1alpha1.AddToScheme(scheme)
	config = rest.CopyConfig(config)
	config.APIPath = "/apis"
	config.GroupVersion = &v1alpha1.GroupVersion
	config.ContentType = runtime.ContentTypeJSON
	config.AcceptContentTypes = runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	restClient, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{rest: restClient, parameterCodec: runtime.NewParameterCodec(scheme)}, nil
}

// RESTClient returns the underlying client.
func (c *Client) RESTClient() rest.Interface { return c.rest }

// NodeSwapPressures implements Interface.
func (c *Client) NodeSwapPressures() NodeSwapPressureInterface {
	return gentype.NewClientWithList("nodeswappressures", c.rest, c.parameterCodec, "",
		newObject[v1alpha1.NodeSwapPressure], newObject[v1alpha1.NodeSwapPressureList])
}

// SwapEvictions implements Interface.
func (c *Client) SwapEvictions(namespace string) SwapEvictionInterface {
	return gentype.NewClientWithList("swapevictions", c.rest, c.parameterCodec, namespace,
		newObject[v1alpha1.SwapEviction], newObject[v1alpha1.SwapEvictionList])
}

// WorkloadMemoryProfiles implements Interface.
func (c *Client) WorkloadMemoryProfiles(namespace string) WorkloadMemoryProfileInterface {
	return gentype.NewClientWithList("workloadmemoryprofiles", c.rest, c.parameterCodec, namespace,
		newObject[v1alpha1.WorkloadMemoryProfile], newObject[v1alpha1.WorkloadMemoryProfileList])
}

func newObject[T any]() *T { return new(T) }
