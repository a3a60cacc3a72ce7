package scale

import (
	"bytes"
	"fmt"
	"path"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

// putPods writes count copies of pod directly to etcd, which is several times faster than creating them through
// the API server. A dry-run create applies the defaults, and mutate is then called with each copy and its index.
func (c *cluster) putPods(pod *corev1.Pod, count int, mutate func(int, *corev1.Pod)) {
	dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	pod, err := c.controlPlane.Kube.CoreV1().Pods(pod.Namespace).Create(c.Context(), pod, dryRun)
	c.Must(err)
	pod.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	c.RunInParallel(count, func(i int) error {
		podCopy := pod.DeepCopy()
		podCopy.Name = fmt.Sprint(pod.Name, "-", i)
		podCopy.UID = uuid.NewUUID()
		mutate(i, podCopy)
		var encoded bytes.Buffer
		if err := codec.Encode(podCopy, &encoded); err != nil {
			return err
		}
		_, err := c.etcd.Put(c.Context(), buildPodKeyPrefix(pod.Namespace)+podCopy.Name, encoded.String())
		return err
	})
}

// deleteKeys deletes the etcd keys with prefix individually, because the API server requires a separate revision for each change.
func (c *cluster) deleteKeys(prefix string) {
	response, err := c.etcd.Get(c.Context(), prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	c.Must(err)
	c.RunInParallel(len(response.Kvs), func(i int) error {
		_, err := c.etcd.Delete(c.Context(), string(response.Kvs[i].Key))
		return err
	})
}

func buildPodKeyPrefix(namespace string) string { return path.Join("/registry/pods", namespace) + "/" }

// waitForWatchCache waits until a consistent list succeeds, which requires the API server's watch cache to be at etcd's revision.
func (c *cluster) waitForWatchCache() {
	c.WaitUntil("the API server's watch cache to sync", func() error {
		_, err := c.controlPlane.Kube.CoreV1().Pods(metav1.NamespaceDefault).List(c.Context(), metav1.ListOptions{})
		return err
	})
}
