package relief

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/swapsched/swapsched/test/bench"
	"github.com/swapsched/swapsched/test/framework/controlplane"
)

// runSpec identifies one run: one contender in one scenario with one seed.
type runSpec struct {
	scenario
	contender contender
	// resultFile is relative to the output directory. Its name includes a hash of all inputs of the run.
	resultFile string
}

func (s runSpec) String() string { return fmt.Sprintf("%s-%s-%d", s.Name, s.contender.name, s.Seed) }

// listRunSpecs returns all runs in execution order. It interleaves the contenders, and rotates their order with each seed.
func listRunSpecs() (specs []runSpec, err error) {
	for seed := 1; seed <= *seedCount; seed++ {
		for _, scenarioName := range scenarioNames {
			for i := range contenderNames {
				contenderName := contenderNames[(i+seed-1)%len(contenderNames)]
				if contenderName == noSwap && scenarioName != "density" {
					continue
				}
				spec := runSpec{scenario: newScenario(scenarioName, seed, *quick), contender: newContender(contenderName, scenarioName)}
				spec.resultFile, err = spec.buildResultFileName()
				if err != nil {
					return nil, err
				}
				specs = append(specs, spec)
			}
		}
	}
	return specs, nil
}

// buildResultFileName returns a name with a hash of the scenario, the settings, the workload binary and the contender's files.
func (s runSpec) buildResultFileName() (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%+v %+v %v %v", s.scenario, s.contender.peerSettings, slowThreshold, warmUpDuration)
	for _, pattern := range append([]string{"bin/linux-amd64/workload"}, s.contender.inputPatterns...) {
		paths, _ := filepath.Glob(filepath.Join(controlplane.GetProjectRoot(), pattern))
		if len(paths) == 0 {
			return "", fmt.Errorf("no file matches %s; run make bench-relief, which builds it", pattern)
		}
		for _, path := range paths {
			digest, err := getFileDigest(path)
			if err != nil {
				return "", err
			}
			hash.Write(digest[:])
		}
	}
	return fmt.Sprintf("runs/%v-%x.json", s, hash.Sum(nil)[:6]), nil
}

var digestCache = map[string][sha256.Size]byte{}

// getFileDigest returns the SHA-256 of the file at path, and caches it in digestCache.
func getFileDigest(path string) ([sha256.Size]byte, error) {
	if _, cached := digestCache[path]; !cached {
		data, err := os.ReadFile(path)
		if err != nil {
			return [sha256.Size]byte{}, err
		}
		digestCache[path] = sha256.Sum256(data)
	}
	return digestCache[path], nil
}

// loadResults returns the saved results of specs, and the specs that have no result file.
func loadResults(specs []runSpec) (saved results, pending []runSpec, err error) {
	for _, spec := range specs {
		path := bench.GetOutputPath(spec.resultFile)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			pending = append(pending, spec)
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		var r result
		if err := json.Unmarshal(data, &r); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		saved = append(saved, r)
	}
	return saved, pending, nil
}
