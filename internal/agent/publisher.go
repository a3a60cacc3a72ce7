package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
	"github.com/swapsched/swapsched/pkg/client"
)

// writeTimeout is the timeout of Publish. It also bounds the delay between a sample and its write.
const writeTimeout = 10 * time.Second

// Publisher writes one node's NodeSwapPressure.
type Publisher struct {
	nodeName string
	client   *client.Client
	nodes    metadata.ResourceInterface
}

// NewPublisher returns a publisher for the named node.
func NewPublisher(config *rest.Config, nodeName string) (*Publisher, error) {
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	swapClient, err := client.New(config)
	if err != nil {
		return nil, err
	}
	nodes := metadataClient.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	return &Publisher{nodeName: nodeName, client: swapClient, nodes: nodes}, nil
}

// Publish replaces the object's status with report, and preserves the fields that the descheduler writes.
func (p *Publisher) Publish(ctx context.Context, report v1alpha1.Report) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	status, err := json.Marshal(report)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/status","value":%s}]`, status)
	object, err := p.patchObject(ctx, types.JSONPatchType, patch)
	if apierrors.IsNotFound(err) {
		return p.createObject(ctx, report)
	}
	if err == nil && len(object.OwnerReferences) == 0 {
		return p.adoptObject(ctx, report)
	}
	return err
}

func (p *Publisher) patchObject(ctx context.Context, patchType types.PatchType, patch []byte) (*v1alpha1.NodeSwapPressure, error) {
	return p.client.NodeSwapPressures().Patch(ctx, p.nodeName, patchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.AgentFieldManager})
}

// createObject creates the NodeSwapPressure with report as its status.
func (p *Publisher) createObject(ctx context.Context, report v1alpha1.Report) error {
	object, err := p.buildOwnedObject(ctx, report)
	if err != nil {
		return err
	}
	_, err = p.client.NodeSwapPressures().Create(ctx, object, metav1.CreateOptions{FieldManager: v1alpha1.AgentFieldManager})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the NodeSwapPressure CRD is not installed: %w", err)
	}
	return err
}

// adoptObject sets the Node as the owner of an orphaned NodeSwapPressure.
func (p *Publisher) adoptObject(ctx context.Context, report v1alpha1.Report) error {
	object, err := p.buildOwnedObject(ctx, report)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(object)
	if err != nil {
		return err
	}
	_, err = p.patchObject(ctx, types.MergePatchType, patch)
	return err
}

// buildOwnedObject returns a NodeSwapPressure with an owner reference to the Node. The Node's
// UID is not cached, because a missing or orphaned object can mean that the Node was recreated.
func (p *Publisher) buildOwnedObject(ctx context.Context, report v1alpha1.Report) (*v1alpha1.NodeSwapPressure, error) {
	node, err := p.nodes.Get(ctx, p.nodeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return &v1alpha1.NodeSwapPressure{
		ObjectMeta: metav1.ObjectMeta{
			Name:            p.nodeName,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: p.nodeName, UID: node.UID}},
		},
		Status: report,
	}, nil
}
