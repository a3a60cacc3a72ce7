// Package traces embeds traces recorded on real kernels, and the agent's expected
// results for each with the default configuration. The expectations in
// expected.json are model-labelled, from how each scenario was built.
package traces

import (
	"context"
	"embed"
	"iter"
	"os"
	"path/filepath"

	"github.com/swapsched/swapsched/internal/agent"
	"github.com/swapsched/swapsched/internal/agent/collector/cgroup"
	"github.com/swapsched/swapsched/internal/agent/trace"
	"github.com/swapsched/swapsched/pkg/apis/config"
)

//go:embed *.trace.gz expected.json applications/*.trace.gz applications/expected.json
var files embed.FS

// ReadFrames yields the frames of the embedded trace name.
func ReadFrames(name string) iter.Seq2[*trace.Frame, error] {
	return func(yield func(*trace.Frame, error) bool) {
		file, err := files.Open(name + ".trace.gz")
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		trace.Read(file)(yield)
	}
}

// EditFrames yields the result of edit for each frame. It drops a frame for which edit returns nil.
func EditFrames(frames iter.Seq2[*trace.Frame, error], edit func(*trace.Frame) *trace.Frame) iter.Seq2[*trace.Frame, error] {
	return func(yield func(*trace.Frame, error) bool) {
		for frame, err := range frames {
			if err == nil {
				frame = edit(frame)
				if frame == nil {
					continue
				}
			}
			if !yield(frame, err) {
				return
			}
		}
	}
}

// RenamePaths returns a copy of frame in which each path is replaced by rename(path).
func RenamePaths(frame *trace.Frame, rename func(string) string) *trace.Frame {
	renamed := &trace.Frame{At: frame.At, Files: map[string]string{}}
	for path, text := range frame.Files {
		renamed.Files[rename(path)] = text
	}
	return renamed
}

// Save writes frames to a trace file at path.
func Save(path string, frames iter.Seq2[*trace.Frame, error]) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	writer := trace.NewWriter(file)
	for frame, err := range frames {
		if err != nil {
			return err
		}
		if err := writer.WriteFrame(frame); err != nil {
			return err
		}
	}
	return writer.Close()
}

// Unpack writes the files of frame below dir, and returns a Host that reads them. Each file is replaced atomically.
func Unpack(frame *trace.Frame, dir string) (cgroup.Host, error) {
	tempPath := dir + "/new"
	for path, text := range frame.Files {
		if err := os.MkdirAll(filepath.Dir(dir+path), 0o755); err != nil {
			return cgroup.Host{}, err
		}
		if err := os.WriteFile(tempPath, []byte(text), 0o644); err != nil {
			return cgroup.Host{}, err
		}
		if err := os.Rename(tempPath, dir+path); err != nil {
			return cgroup.Host{}, err
		}
	}
	return cgroup.Host{CgroupDir: dir + cgroup.CgroupDir, ProcDir: dir + cgroup.ProcDir}, nil
}

// EvaluateFrames evaluates frames with the agent's default configuration.
func EvaluateFrames(frames iter.Seq2[*trace.Frame, error]) (lines []agent.ReplayLine, err error) {
	for line, err := range agent.EvaluateFrames(context.Background(), frames, config.DefaultAgent().Thresholds) {
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}
