package kind

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/swapsched/swapsched/hack/image/oci"
	"github.com/swapsched/swapsched/test/framework/controlplane"
	"github.com/swapsched/swapsched/test/framework/lab"
)

//go:embed node
var nodeFiles embed.FS

var nodePackages = []string{
	"systemd", "systemd-sysv", "containerd", "runc", "containernetworking-plugins",
	"iptables", "iproute2", "conntrack", "kmod", "mount", "procps",
}

// newNodeImage returns a node image that is built locally, from Debian packages, kind's base image files
// and the Kubernetes binaries in bin/test. Its tag includes a hash of kind's version, nodePackages and nodeFiles.
func newNodeImage(ctx context.Context) (lab.EngineImage, error) {
	kubernetesVersion, versionErr := controlplane.RunCommand(ctx, controlplane.GetBinaryPath("test/kubeadm"), "version", "--output=short")
	kubernetesVersion = strings.TrimSpace(kubernetesVersion)
	kindModuleDir, dirErr := controlplane.RunCommand(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kind")
	kindModuleDir = strings.TrimSpace(kindModuleDir)
	hash := sha256.New()
	fmt.Fprint(hash, filepath.Base(kindModuleDir), nodePackages)
	walkErr := fs.WalkDir(nodeFiles, ".", func(path string, _ fs.DirEntry, err error) error {
		data, _ := nodeFiles.ReadFile(path) // For a directory, only the path is hashed.
		fmt.Fprint(hash, path, string(data))
		return err
	})
	image := lab.EngineImage{
		Name: fmt.Sprintf("swapsched-node:%s-%x", kubernetesVersion, hash.Sum(nil)[:4]),
		Write: func(ctx context.Context, path string) error {
			return writeNodeImage(ctx, path, kubernetesVersion, kindModuleDir)
		},
	}
	return image, errors.Join(versionErr, dirErr, walkErr)
}

// writeNodeImage writes the node image's root file system to tarball.
func writeNodeImage(ctx context.Context, tarball, kubernetesVersion, kindModuleDir string) error {
	tempDir, err := os.MkdirTemp("", "swapsched-node")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	if err := os.Chmod(tempDir, 0o755); err != nil {
		return err
	}
	baseDir := filepath.Join(tempDir, "base")
	if err := os.CopyFS(baseDir, os.DirFS(filepath.Join(kindModuleDir, "images/base/files"))); err != nil {
		return err
	}
	overlayDir := filepath.Join(tempDir, "overlay")
	if err := writeOverlay(ctx, overlayDir, kubernetesVersion); err != nil {
		return err
	}
	hooks := []string{fmt.Sprintf("sync-in '%s' /", baseDir), fmt.Sprintf("sync-in '%s' /", overlayDir)}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		hooks = append(hooks, fmt.Sprintf("upload '%s' /usr/bin/%s", controlplane.GetBinaryPath("test/"+name), name))
	}
	hooks = append(hooks, `chroot "$1" sh -ec '
		chmod +x /usr/bin/kube* /usr/local/bin/* /kind/bin/*
		ln -s /usr/bin/containerd /usr/local/bin/
		mkdir -p /etc/kubernetes/manifests
		rm -f /etc/systemd/system/*.wants/* /lib/systemd/system/multi-user.target.wants/*
		systemctl enable containerd kubelet undo-mount-hacks
		systemctl mask systemd-binfmt
		echo ReadKMsg=no >>/etc/systemd/journald.conf'`)
	return lab.BootstrapDebian(ctx, tarball, nodePackages, hooks...)
}

// writeOverlay writes nodeFiles, the preloaded images and kind's version file to dir.
func writeOverlay(ctx context.Context, dir, kubernetesVersion string) error {
	files, _ := fs.Sub(nodeFiles, "node")
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	if err := writePreloadedImages(ctx, filepath.Join(dir, "kind/images"), kubernetesVersion); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "kind/version"), []byte(kubernetesVersion), 0o644)
}

// writePreloadedImages writes the sandbox image and the control plane images to dir, with the tags that kubeadm uses.
func writePreloadedImages(ctx context.Context, dir, kubernetesVersion string) error {
	tags, err := controlplane.RunCommand(ctx, controlplane.GetBinaryPath("test/kubeadm"),
		"config", "images", "list", "--kubernetes-version="+kubernetesVersion)
	if err != nil {
		return err
	}
	for tag := range strings.FieldsSeq(tags) {
		name, _, _ := strings.Cut(filepath.Base(tag), ":")
		switch name {
		case "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler":
			image, err := oci.BuildImage("amd64", "0", controlplane.GetBinaryPath("test/"+name))
			if err != nil {
				return err
			}
			if err := oci.SaveImage(filepath.Join(dir, "control-plane", name+".tar"), tag, image); err != nil {
				return err
			}
		}
	}
	return lab.SaveWorkloadImage(filepath.Join(dir, "sandbox.tar"))
}
