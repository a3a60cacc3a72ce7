package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strconv"
	"time"
)

// Limits of one frame. A node with 2,500 pods of three containers needs about
// 130,000 files and 40 MiB. A trace may have any number of frames.
const (
	maxFrameBytes = 128 << 20
	maxFrameFiles = 400_000
	maxFileBytes  = 1 << 20
	maxLineBytes  = 64 << 10
	maxPathBytes  = 1024
	maxPathDepth  = 20
	maxSeconds    = 1e9
)

// Open yields the frames of a trace file. An error ends the sequence.
func Open(path string) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		if err := decodeFrames(file, yield); err != nil {
			yield(nil, fmt.Errorf("%s: %w", path, err))
		}
	}
}

// Read yields the frames of the trace in r, with one frame in memory at a time. An error ends the sequence.
func Read(r io.Reader) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		if err := decodeFrames(r, yield); err != nil {
			yield(nil, err)
		}
	}
}

func decodeFrames(r io.Reader, yield func(*Frame, error) bool) error {
	decompressed, err := gzip.NewReader(r)
	if err != nil {
		return fmt.Errorf("not a trace: expected gzip-compressed text: %w", err)
	}
	scanner := bufio.NewScanner(decompressed)
	scanner.Buffer(make([]byte, maxLineBytes), maxLineBytes)
	var d decoder
	lineNumber := 1
	for ; scanner.Scan(); lineNumber++ {
		completed, err := d.decodeLine(scanner.Bytes())
		if err != nil && scanner.Err() != nil {
			break // The read error truncated this line, so report that error instead.
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", lineNumber, err)
		}
		if completed != nil && !yield(completed, nil) {
			return nil
		}
	}
	err = scanner.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: longer than %d KiB", lineNumber, maxLineBytes>>10)
	case err != nil:
		return fmt.Errorf("line %d: the trace is corrupt or truncated: %w", lineNumber, err)
	case d.frame == nil:
		return errors.New("the trace has no frames")
	}
	lastFrame, err := d.endFrame()
	if err == nil {
		yield(lastFrame, nil)
	}
	return err
}

// decoder builds frames from lines.
type decoder struct {
	frame      *Frame
	frameBytes int
	// path and text are the path and the content of the file that is being decoded.
	path string
	text []byte
}

// decodeLine consumes one line. It returns the previous frame if the line starts a new one, and otherwise nil.
func (d *decoder) decodeLine(line []byte) (*Frame, error) {
	d.frameBytes += len(line) + 1
	if d.frameBytes > maxFrameBytes {
		return nil, fmt.Errorf("a frame is larger than %d MiB", maxFrameBytes>>20)
	}
	line = bytes.TrimRight(line, " \t\r")
	if len(line) == 0 {
		return nil, nil
	}
	if seconds, ok := bytes.CutPrefix(line, []byte(framePrefix)); ok {
		return d.startFrame(string(bytes.TrimSpace(seconds)))
	}
	if d.frame == nil {
		return nil, fmt.Errorf("expected %q and a time in seconds, got %.40q", framePrefix, line)
	}
	if path, ok := bytes.CutPrefix(line, []byte(filePrefix)); ok {
		return nil, d.startFile(bytes.TrimSpace(path))
	}
	if d.path == "" {
		return nil, fmt.Errorf("expected %q and a path, got %.40q", filePrefix, line)
	}
	d.text = append(d.text, line...)
	d.text = append(d.text, '\n')
	if len(d.text) > maxFileBytes {
		return nil, fmt.Errorf("%.80q is larger than %d MiB", d.path, maxFileBytes>>20)
	}
	return nil, nil
}

func (d *decoder) startFrame(text string) (*Frame, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	inRange := seconds >= 0 && seconds <= maxSeconds
	if err != nil || !inRange {
		return nil, fmt.Errorf("%.40q is not a time from 0 to %.0f seconds", text, float64(maxSeconds))
	}
	next := &Frame{At: time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)}
	if d.frame == nil {
		next.Files = map[string]string{}
		d.frame = next
		return nil, nil
	}
	if next.At <= d.frame.At {
		return nil, fmt.Errorf("frame time %v is not after the previous frame time %v", next.At, d.frame.At)
	}
	completed, err := d.endFrame()
	next.Files = make(map[string]string, len(completed.Files))
	d.frame = next
	d.frameBytes = 0
	return completed, err
}

func (d *decoder) endFrame() (*Frame, error) {
	d.endFile()
	if _, err := d.frame.parsePageBytes(); err != nil {
		return d.frame, fmt.Errorf("%s in the frame at %v: %.40q is not a page size, expected an integer from %d to %d",
			pageSizeFile, d.frame.At, d.frame.Files[pageSizeFile], defaultPageBytes, 1<<24-1)
	}
	return d.frame, nil
}

func (d *decoder) startFile(path []byte) error {
	d.endFile()
	if !bytes.HasPrefix(path, []byte("/")) || len(path) > maxPathBytes || bytes.Count(path, []byte("/")) > maxPathDepth {
		return fmt.Errorf("%.80q is not an absolute path of at most %d bytes and %d levels", path, maxPathBytes, maxPathDepth)
	}
	if len(d.frame.Files) >= maxFrameFiles {
		return fmt.Errorf("a frame has more than %d files", maxFrameFiles)
	}
	d.path = string(path)
	if _, duplicate := d.frame.Files[d.path]; duplicate {
		return fmt.Errorf("duplicate path %.80q in one frame", path)
	}
	return nil
}

func (d *decoder) endFile() {
	if d.path != "" {
		d.frame.Files[d.path] = string(d.text)
	}
	d.path = ""
	d.text = d.text[:0]
}
