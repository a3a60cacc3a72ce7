package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/swapsched/swapsched/pkg/apis/v1alpha1"
)

const (
	// maxCount prevents overflow in sums of counters, and in the conversion of microseconds to a Duration.
	maxCount = 1<<53 - 1
	// maxBytes is 1 PiB, the maximum size that a report may contain.
	maxBytes = 1 << 50
)

// parser reads kernel files and stores the first error in err, so that callers
// check it once per sample. All results are invalid if err is set.
type parser struct {
	files Files
	err   *Error
}

// recordError sets p.err, unless it is already set.
func (p *parser) recordError(reason string, err error) {
	if p.err == nil {
		p.err = &Error{Reason: reason, Err: err}
	}
}

// file is the content of a kernel file. Its methods record errors in the embedded parser.
type file struct {
	*parser
	path, text string
}

func (p *parser) readFile(path string) file {
	f, found := p.readOptionalFile(path)
	if !found {
		p.recordError(v1alpha1.ReasonReadFailed, fmt.Errorf("%s is missing", path))
	}
	return f
}

// readOptionalFile returns false, and records no error, if the file does not exist or reading
// it fails with EOPNOTSUPP. Some kernels return that for the pressure files if PSI is disabled.
func (p *parser) readOptionalFile(path string) (file, bool) {
	text, err := p.files.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EOPNOTSUPP):
		return file{parser: p, path: path}, false
	case err != nil:
		p.recordError(v1alpha1.ReasonReadFailed, err)
	case !strings.HasSuffix(text, "\n"):
		p.recordError(v1alpha1.ReasonReadFailed, fmt.Errorf("%s is empty or truncated", path))
	}
	return file{parser: p, path: path, text: text}, true
}

// findValue returns the remainder of the first line that starts with key and a space, and whether there is one.
func (f file) findValue(key string) (string, bool) {
	for offset := 0; ; {
		index := strings.Index(f.text[offset:], key)
		if index < 0 {
			return "", false
		}
		start := offset + index
		end := start + len(key)
		if (start == 0 || f.text[start-1] == '\n') && strings.HasPrefix(f.text[end:], " ") {
			value, _, _ := strings.Cut(f.text[end:], "\n")
			return strings.TrimSpace(value), true
		}
		offset = end
	}
}

func (f file) getRequiredValue(key string) string {
	value, found := f.findValue(key)
	if !found {
		err := fmt.Errorf("%s has no %q; swapsched needs Linux 5.12 or later, built with swap", f.path, key)
		f.recordError(v1alpha1.ReasonMissingCounters, err)
	}
	return value
}

func (f file) parseUint(text string, maxValue uint64) uint64 {
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil || value > maxValue {
		f.recordError(v1alpha1.ReasonReadFailed, fmt.Errorf("%s contains %.40q, expected an integer from 0 to %d", f.path, text, maxValue))
		return 0
	}
	return value
}

func (f file) parseCounter(key string) uint64 { return f.parseUint(f.getRequiredValue(key), maxCount) }

// parseOptionalCounter returns 0 if key is absent, as it is in a kernel without the corresponding feature.
func (f file) parseOptionalCounter(key string) uint64 {
	if _, found := f.findValue(key); !found {
		return 0
	}
	return f.parseCounter(key)
}

func (f file) parseBytes(key string) int64 {
	return int64(f.parseUint(f.getRequiredValue(key), maxBytes))
}

// parseMeminfoBytes returns the value of key in /proc/meminfo, converted from KiB to bytes.
func (f file) parseMeminfoBytes(key string) int64 {
	kibibytes := strings.TrimSuffix(f.getRequiredValue(key+":"), " kB")
	return 1024 * int64(f.parseUint(kibibytes, maxBytes/1024))
}

// parseSingleValue returns the byte count in a single-value file, capped at maxBytes. It returns maxBytes for "max".
func (f file) parseSingleValue() int64 {
	text := strings.TrimSpace(f.text)
	if text == "max" {
		return maxBytes
	}
	return int64(min(maxBytes, f.parseUint(text, 1<<63)))
}

// parseStallTotal returns the total of the "some" line in a PSI file.
func (f file) parseStallTotal() time.Duration {
	someLine, _ := f.findValue("some")
	_, total, _ := strings.Cut(someLine, "total=")
	return time.Duration(f.parseUint(total, maxCount)) * time.Microsecond
}
