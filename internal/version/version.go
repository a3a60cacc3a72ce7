// Package version provides the build version of swapsched and the supported Kubernetes versions.
package version

import (
	"cmp"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	baseversion "k8s.io/component-base/version"
)

// The range of supported Kubernetes minor versions. kube-scheduler can emulate the three minor versions before its
// own.
var (
	Newest = version.MustParse(baseversion.DefaultKubeBinaryVersion)
	Oldest = Newest.SubtractMinor(3)
)

// GetServerVersion returns the API server's emulated major.minor version, or its binary version if it reports no
// emulation.
func GetServerVersion(info *apiversion.Info) (*version.Version, error) {
	if info.EmulationMinor != "" {
		return version.ParseMajorMinor(info.EmulationMajor + "." + info.EmulationMinor)
	}
	return version.ParseMajorMinor(info.GitVersion)
}

// stamped is set by the Makefile with the linker's -X flag. It is empty in a build by go install.
var stamped string

// String returns the version set at link time, or else the main module's version.
func String() string {
	info, _ := debug.ReadBuildInfo() // Build info is always available in module mode.
	return cmp.Or(stamped, info.Main.Version)
}
