package scale

import (
	"errors"
	"flag"
	"fmt"
	"log"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/swapsched/swapsched/test/bench"
	"github.com/swapsched/swapsched/test/framework/controlplane"
)

var profileEnabled = flag.Bool("profile", false, "save a CPU profile of each scheduler; profiling lowers its throughput slightly")

// prepareServingFlags sets c.schedulerURL, and returns the flags that make a scheduler serve HTTPS there for the cluster admin.
func (c *cluster) prepareServingFlags() []string {
	port, err := controlplane.FindFreePort()
	c.Must(err)
	c.schedulerURL = fmt.Sprint("https://127.0.0.1:", port)
	return []string{
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + c.controlPlane.CertFile(), "--tls-private-key-file=" + c.controlPlane.KeyFile(),
		"--client-ca-file=" + c.controlPlane.CertFile(),
	}
}

// newPprofRequest returns a GET request for /debug/pprof/profileName on host.
func (c *cluster) newPprofRequest(host, profileName string) *rest.Request {
	restConfig := rest.CopyConfig(c.controlPlane.Config)
	restConfig.Host = host
	kubeClient, err := kubernetes.NewForConfig(restConfig)
	c.Must(err)
	return kubeClient.RESTClient().Get().AbsPath("/debug/pprof", profileName)
}

// collectGarbage forces a garbage collection in the API server and the scheduler. With existing pods, a collection
// in the API server takes a third of a run's CPU time, and would otherwise occur in only some of the runs.
func (c *cluster) collectGarbage() {
	for _, host := range []string{c.controlPlane.Config.Host, c.schedulerURL} {
		_, err := c.newPprofRequest(host, "heap").Param("gc", "1").DoRaw(c.Context())
		c.Must(err)
	}
}

// startProfile starts a 5 s CPU profile of the scheduler if -profile is set. The returned function waits until it is saved.
func (c *cluster) startProfile(contender string) (waitForProfile func() error) {
	if !*profileEnabled {
		return func() error { return nil }
	}
	request := c.newPprofRequest(c.schedulerURL, "profile").Param("seconds", "5")
	fileName := fmt.Sprintf("%s-%d.pprof", contender, c.nodeCount)
	log.Print("writing the CPU profile to ", bench.GetOutputPath(fileName))
	done := make(chan error, 1)
	go func() {
		data, requestErr := request.DoRaw(c.Context())
		saveErr := bench.SaveOutput(fileName, data)
		done <- errors.Join(requestErr, saveErr)
	}()
	return func() error { return <-done }
}
