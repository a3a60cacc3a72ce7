package trace_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/swapsched/swapsched/internal/agent/trace"
)

const validTrace = "## 0.000\n@@ /a/b\none\ntwo\n@@ /a/empty\n## 1.500\n@@ /swapsched/page_bytes\n65536\n"

var ignoreUnexported = cmpopts.IgnoreUnexported(trace.Frame{})

func compressText(tb testing.TB, text string) []byte {
	tb.Helper()
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, writeErr := io.WriteString(writer, text)
	if err := errors.Join(writeErr, writer.Close()); err != nil {
		tb.Fatal(err)
	}
	return out.Bytes()
}

func readAllFrames(data []byte) (frames []*trace.Frame, err error) {
	for frame, err := range trace.Read(bytes.NewReader(data)) {
		if err != nil {
			return frames, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

func TestRead_WhitespaceVariants(t *testing.T) {
	expected := []*trace.Frame{
		{At: 0, Files: map[string]string{"/a/b": "one\ntwo\n", "/a/empty": ""}},
		{At: 1500 * time.Millisecond, Files: map[string]string{"/swapsched/page_bytes": "65536\n"}},
	}
	for name, text := range map[string]string{
		"Unmodified":        validTrace,
		"CRLF":              strings.ReplaceAll(validTrace, "\n", "\r\n"),
		"NoTrailingNewline": strings.TrimSpace(validTrace),
		"BlankLines":        "\n" + strings.ReplaceAll(validTrace, "\n", "\n\n"),
	} {
		got, err := readAllFrames(compressText(t, text))
		if diff := cmp.Diff(expected, got, ignoreUnexported); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", name, err, diff)
		}
		if got[0].GetPageBytes() != 4096 || got[1].GetPageBytes() != 65536 {
			t.Errorf("%s: got page sizes %d and %d, expected 4096 and 65536", name, got[0].GetPageBytes(), got[1].GetPageBytes())
		}
	}
}

func TestRead_InvalidTrace(t *testing.T) {
	compressed := compressText(t, validTrace)
	badChecksum := bytes.Clone(compressed)
	badChecksum[len(badChecksum)-5] ^= 1
	for expected, data := range map[string][]byte{
		"not a trace":                      []byte(validTrace),
		"no frames":                        compressText(t, ""),
		"truncated: unexpected EOF":        compressed[:len(compressed)-12],
		"invalid checksum":                 badChecksum,
		`line 1: expected "## "`:           compressText(t, "@@ /a\n"),
		`line 2: expected "@@ "`:           compressText(t, "## 0\ntext\n"),
		`line 1: "NaN" is not a time`:      compressText(t, "## NaN\n"),
		"line 2: frame time 1s is not":     compressText(t, "## 1\n## 1\n"),
		"line 2: \"a\" is not an absolute": compressText(t, "## 0\n@@ a\n"),
		"duplicate path":                   compressText(t, "## 0\n@@ /a\n@@ /a\n"),
		"not a page size":                  compressText(t, "## 0\n@@ /swapsched/page_bytes\n0\n"),
		"20 levels":                        compressText(t, "## 0\n@@ "+strings.Repeat("/a", 21)+"\n"),
		"line 3: longer than 64 KiB":       compressText(t, "## 0\n@@ /a\n"+strings.Repeat("x", 70_000)),
		"larger than 1 MiB":                compressText(t, "## 0\n@@ /a\n"+strings.Repeat("some text\n", 110_000)),
	} {
		_, err := readAllFrames(data)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected it to contain %q", err, expected)
		}
	}
}

func TestRead_UnclosedTraceYieldsCompleteFrames(t *testing.T) {
	var out bytes.Buffer
	writer := trace.NewWriter(&out)
	for i := range 5 {
		frame := &trace.Frame{At: time.Duration(i) * time.Second, Files: map[string]string{"/a": fmt.Sprintln(i)}}
		if err := writer.WriteFrame(frame); err != nil {
			t.Fatal(err)
		}
	}
	// A frame is complete only when the next one starts, so the fifth is dropped.
	frames, err := readAllFrames(out.Bytes())
	if len(frames) != 4 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %d frames and error %v, expected 4 frames and io.ErrUnexpectedEOF", len(frames), err)
	}
}

// Every frame that Read accepts has the same Files after it is written and read again.
func FuzzRead_RoundTrip(f *testing.F) {
	f.Add(validTrace)
	f.Add("## 1e3\r\n@@ //a/../b/ \n\n@@ /\n#\n")
	f.Fuzz(func(t *testing.T, text string) {
		frames, err := readAllFrames(compressText(t, text))
		if err != nil {
			return
		}
		for _, frame := range frames {
			if _, err := frame.ListSubdirs("/"); err != nil || frame.GetPageBytes() < 4096 {
				t.Fatalf("got page size %d and error %v, expected at least 4096 and no error", frame.GetPageBytes(), err)
			}
			var out bytes.Buffer
			writer := trace.NewWriter(&out)
			if err := errors.Join(writer.WriteFrame(frame), writer.Close()); err != nil {
				t.Fatal(err)
			}
			decoded, err := readAllFrames(out.Bytes())
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(frame.Files, decoded[0].Files); diff != "" {
				t.Error(diff)
			}
		}
	})
}
