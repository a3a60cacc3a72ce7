package integration

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/swapsched/swapsched/test/framework/controlplane"
)

func TestReplay_RejectsOversizedOrTruncatedTraceUnderMemoryLimit(t *testing.T) {
	t.Parallel()
	// The inputs concatenate gzip members, so they are small but decompress to as much as 4 GB.
	buildFromMembers := func(memberCount int, getMemberText func(index int) string) []byte {
		data := compressText(t, "## 0\n")
		for i := range memberCount {
			data = append(data, compressText(t, getMemberText(i))...)
		}
		return data
	}
	buildWithHugeFile := func(chunk string) []byte {
		return append(compressText(t, "## 0\n@@ /a\n"), bytes.Repeat(compressText(t, chunk), 4000)...)
	}
	validTrace, err := os.ReadFile(filepath.Join(controlplane.GetProjectRoot(), "test/traces/bully.trace.gz"))
	if err != nil {
		t.Fatal(err)
	}
	cases := []struct {
		name          string
		data          []byte
		expectedError string
	}{
		{name: "LineTooLong", data: buildWithHugeFile(strings.Repeat("x", 1<<20)), expectedError: "longer than 64 KiB"},
		{name: "FileTooLarge", data: buildWithHugeFile(strings.Repeat("x\n", 1<<19)), expectedError: "larger than 1 MiB"},
		{
			name: "FrameTooLarge",
			data: buildFromMembers(200, func(index int) string {
				return fmt.Sprintf("@@ /%d\n%s", index, strings.Repeat(strings.Repeat("x", 999)+"\n", 1000))
			}),
			expectedError: "larger than 128 MiB",
		},
		{
			name: "TooManyFiles",
			data: buildFromMembers(500, func(index int) string {
				var text strings.Builder
				for i := range 1000 {
					fmt.Fprintf(&text, "@@ /%d/%d\n", index, i)
				}
				return text.String()
			}),
			expectedError: "more than 400000 files",
		},
		{name: "TruncatedTrace", data: validTrace[:len(validTrace)/2], expectedError: "corrupt or truncated"},
	}
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "trace.gz")
			if err := os.WriteFile(path, tc.data, 0o600); err != nil {
				t.Fatal(err)
			}
			const script = `ulimit -d 400000 && exec "$0" replay "$1"`
			_, err := controlplane.RunCommand(t.Context(), "sh", "-c", script, controlplane.GetBinaryPath("agent"), path)
			if err == nil || !strings.Contains(err.Error(), "exit status 1\nagent: "+path) || !strings.Contains(err.Error(), tc.expectedError) {
				t.Errorf("the error is %.500v, expected exit status 1, the trace's path and %q", err, tc.expectedError)
			}
		})
	}
}

// compressText returns text as one gzip member.
func compressText(t *testing.T, text string) []byte {
	t.Helper()
	var buffer bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&buffer, gzip.BestSpeed) // It fails only for an invalid level.
	_, writeErr := writer.Write([]byte(text))
	closeErr := writer.Close()
	if err := errors.Join(writeErr, closeErr); err != nil {
		t.Fatalf("cannot compress %d bytes: %v", len(text), err)
	}
	return buffer.Bytes()
}
