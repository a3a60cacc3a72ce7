// Command record runs scenarios with real applications in standalone guests. For each it writes a kernel
// trace, and the latency that the application's client measured.
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

//go:embed guest
var guestFiles embed.FS

var outputDirectory = flag.String("o", filepath.Join(controlplane.GetProjectRoot(), "out", "record"),
	"the directory for traces, latency files and logs")

func main() {
	flag.Parse()
	if err := recordScenarios(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func recordScenarios(names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	validNames := slices.Sorted(maps.Keys(scenarios))
	if len(names) == 0 {
		return fmt.Errorf("no scenario given, expected one or more of %q", validNames)
	}
	for _, name := range names {
		if !slices.Contains(validNames, name) {
			return fmt.Errorf("unknown scenario %q, expected one of %q", name, validNames)
		}
	}
	directory, err := filepath.Abs(*outputDirectory)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := recordScenario(ctx, name, filepath.Join(directory, name)); err != nil {
			return fmt.Errorf("scenario %s: %w", name, err)
		}
	}
	return nil
}

// recordScenario writes pathPrefix.trace.gz and pathPrefix.latency.csv, and keeps the logs in the directory pathPrefix.
func recordScenario(ctx context.Context, name, pathPrefix string) error {
	files, err := fs.Sub(guestFiles, "guest")
	if err != nil {
		return err
	}
	guest := scenarios[name]
	guest.Packages = packages
	guest.Files = files
	for _, program := range []string{"agent", "test/workload", "test/client", "test/service"} {
		guest.Programs = append(guest.Programs, controlplane.GetBinaryPath(program))
	}
	guest.Script = fmt.Sprintf(". /node.sh\n. /applications.sh\n. /scenarios/%s.sh\n", name)
	log.Printf("recording %s; the console is in %s/guest.log", name, pathPrefix)
	if err := guest.Run(ctx, pathPrefix); err != nil {
		return err
	}
	tracePath := pathPrefix + ".trace.gz"
	if err := os.Rename(filepath.Join(pathPrefix, "results", "trace.gz"), tracePath); err != nil {
		return err
	}
	return writeLatency(pathPrefix+".latency.csv", filepath.Join(pathPrefix, "results", "latency.csv"), tracePath)
}
