// Package oci builds images of static binaries, without a container engine.
package oci

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// NonRoot is the conventional unprivileged UID:GID of distroless images.
const NonRoot = "65532:65532"

// BuildImage returns an image with binaries in its root directory. binaries[0] is the entrypoint.
func BuildImage(arch, user string, binaries ...string) (v1.Image, error) {
	if len(binaries) == 0 {
		return nil, errors.New("no binaries given, expected at least one")
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: user, Env: []string{"PATH=/"}, Entrypoint: []string{"/" + filepath.Base(binaries[0])}},
	})
	if err != nil {
		return nil, err
	}
	files, err := ReadFiles(binaries...)
	if err != nil {
		return nil, err
	}
	archive, err := BuildArchive(files, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil })
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// PushImages pushes images as one multi-architecture manifest list at tag, with the credentials of Docker or
// Podman.
func PushImages(tag string, images ...v1.Image) error {
	ref, err := name.NewTag(tag, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("cannot push %q: the image name must include a registry and a tag: %w", tag, err)
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, image := range images {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return remote.WriteIndex(ref, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// SaveImage writes image to path as a Docker archive, which Docker, Podman, containerd and kind can load.
func SaveImage(path, tag string, image v1.Image) error {
	ref, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return tarball.WriteToFile(path, ref, image)
}
