// Command release packages the binaries in bin/OS-ARCH, and the install manifest from standard input, into
// out/release.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	r := release{rootDir: "."}
	flag.StringVar(&r.version, "version", "", "the release's version, such as v1.2.3")
	flag.StringVar(&r.imageName, "image", "", "the image's name and tag")
	flag.BoolVar(&r.push, "push", false, "also push the images, as one multi-architecture manifest list")
	flag.Parse()
	manifest, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = r.writeArtifacts(manifest, flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}
