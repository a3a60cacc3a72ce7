package oci

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// ReadFiles returns the content of each file, keyed by its base name.
func ReadFiles(paths ...string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[filepath.Base(path)] = content
	}
	return files, nil
}

// BuildArchive returns a tar.gz archive of files, each with mode 0755. It omits timestamps, so its digest is reproducible.
func BuildArchive(files map[string][]byte, compressionLevel int) ([]byte, error) {
	var output bytes.Buffer
	gzipWriter, err := gzip.NewWriterLevel(&output, compressionLevel)
	if err != nil {
		return nil, err
	}
	tarWriter := tar.NewWriter(gzipWriter)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := tarWriter.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := tarWriter.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err = errors.Join(tarWriter.Close(), gzipWriter.Close())
	return output.Bytes(), err
}
