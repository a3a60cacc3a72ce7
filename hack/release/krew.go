package main

import (
	"errors"
	"os"
	"strings"
	"text/template"
)

// krewPlatform is an entry of spec.platforms in the krew manifest.
type krewPlatform struct{ OS, Arch, Binary, Archive, Checksum string }

var krewManifestTemplate = template.Must(template.New("").Parse(`apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: swap
spec:
  version: {{.Version}}
  homepage: https://github.com/swapsched/swapsched
  shortDescription: Tell harmless swap from thrashing
  description: Shows and explains swap on the nodes and pods of a cluster that runs swapsched.
  platforms:
{{- range .Platforms}}
    - selector:
        matchLabels: {os: {{.OS}}, arch: {{.Arch}}}
      uri: https://github.com/swapsched/swapsched/releases/download/{{$.Version}}/{{.Archive}}
      sha256: "{{.Checksum}}"
      bin: {{.Binary}}
{{- end}}
`))

// writePluginArchive writes the archive of kubectl-swap for platform, and appends it to r.krewPlatforms.
func (r *release) writePluginArchive(platform string) error {
	goos, arch, _ := strings.Cut(platform, "-")
	binary := "kubectl-swap"
	if goos == "windows" {
		binary += ".exe"
	}
	archiveName, err := r.writeBinaryArchive("kubectl-swap", platform, binary)
	if err != nil {
		return err
	}
	checksum, err := r.calculateChecksum(archiveName)
	if err != nil {
		return err
	}
	r.krewPlatforms = append(r.krewPlatforms, krewPlatform{OS: goos, Arch: arch, Binary: binary, Archive: archiveName, Checksum: checksum})
	return nil
}

func (r *release) writeKrewManifest() error {
	file, err := os.Create(r.getOutputPath("swap.yaml"))
	if err != nil {
		return err
	}
	values := struct {
		Version   string
		Platforms []krewPlatform
	}{Version: r.version, Platforms: r.krewPlatforms}
	err = krewManifestTemplate.Execute(file, values)
	return errors.Join(err, file.Close())
}
