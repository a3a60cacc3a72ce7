package main

import (
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/swapsched/swapsched/hack/image/oci"
)

type release struct {
	// rootDir is the root directory of the repository.
	rootDir   string
	version   string
	imageName string
	push      bool

	images        []v1.Image
	krewPlatforms []krewPlatform
}

// getOutputPath returns the path of the named artifact, or of the output directory if name is empty.
func (r *release) getOutputPath(name string) string {
	return filepath.Join(r.rootDir, "out", "release", name)
}

// writeArtifacts writes all release artifacts, and pushes the images if r.push is set. Each platform has the form OS-ARCH.
func (r *release) writeArtifacts(manifest []byte, platforms []string) error {
	_, err := version.ParseSemantic(r.version)
	if err != nil || r.version[0] != 'v' {
		return fmt.Errorf("-version must be a semantic version with a v prefix, such as v1.2.3, got %q", r.version)
	}
	if len(manifest) == 0 {
		return errors.New("the install manifest on standard input is empty")
	}
	if err := r.recreateOutputDir(); err != nil {
		return err
	}
	if err := os.WriteFile(r.getOutputPath("install.yaml"), manifest, 0o644); err != nil {
		return err
	}
	for _, platform := range platforms {
		if err := errors.Join(r.writePluginArchive(platform), r.writeServerArtifacts(platform)); err != nil {
			return err
		}
	}
	if err := errors.Join(r.writeChart(), r.writeKrewManifest(), r.writeChecksums()); err != nil {
		return err
	}
	if !r.push {
		return nil
	}
	return oci.PushImages(r.imageName, r.images...)
}

func (r *release) recreateOutputDir() error {
	if err := os.RemoveAll(r.getOutputPath("")); err != nil {
		return err
	}
	return os.MkdirAll(r.getOutputPath(""), 0o755)
}

// writeBinaryArchive writes an archive of binaries and the LICENSE file, and returns its file name.
func (r *release) writeBinaryArchive(prefix, platform string, binaries ...string) (string, error) {
	paths := append(r.getBinaryPaths(platform, binaries...), filepath.Join(r.rootDir, "LICENSE"))
	files, err := oci.ReadFiles(paths...)
	if err != nil {
		return "", err
	}
	archiveName := fmt.Sprintf("%s_%s_%s.tar.gz", prefix, r.version, platform)
	return archiveName, r.writeArchive(archiveName, files)
}

func (r *release) writeArchive(name string, files map[string][]byte) error {
	data, err := oci.BuildArchive(files, gzip.DefaultCompression)
	if err != nil {
		return err
	}
	return os.WriteFile(r.getOutputPath(name), data, 0o644)
}

func (r *release) getBinaryPaths(platform string, binaries ...string) (paths []string) {
	for _, binary := range binaries {
		paths = append(paths, filepath.Join(r.rootDir, "bin", platform, binary))
	}
	return paths
}

// writeServerArtifacts writes the archive and the image of the agent and the scheduler, if platform is Linux.
func (r *release) writeServerArtifacts(platform string) error {
	arch, isLinux := strings.CutPrefix(platform, "linux-")
	if !isLinux {
		return nil
	}
	if _, err := r.writeBinaryArchive("swapsched", platform, "agent", "scheduler"); err != nil {
		return err
	}
	image, err := oci.BuildImage(arch, oci.NonRoot, r.getBinaryPaths(platform, "agent", "scheduler")...)
	if err != nil {
		return err
	}
	r.images = append(r.images, image)
	return oci.SaveImage(r.getOutputPath(fmt.Sprintf("image_%s_%s.tar", r.version, platform)), r.imageName, image)
}

func (r *release) calculateChecksum(name string) (string, error) {
	data, err := os.ReadFile(r.getOutputPath(name))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(data)), nil
}

// writeChecksums writes checksums.txt, with a line in the format of sha256sum for each artifact.
func (r *release) writeChecksums() error {
	entries, err := os.ReadDir(r.getOutputPath(""))
	if err != nil {
		return err
	}
	var lines []byte
	for _, entry := range entries {
		checksum, err := r.calculateChecksum(entry.Name())
		if err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%s  %s\n", checksum, entry.Name())
	}
	return os.WriteFile(r.getOutputPath("checksums.txt"), lines, 0o644)
}
