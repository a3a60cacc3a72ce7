// Command image builds an image tarball from binaries, and optionally pushes the image.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/swapsched/swapsched/hack/image/oci"
)

func main() {
	tag := flag.String("name", "", "the image's name and tag")
	arch := flag.String("arch", "amd64", "the binaries' architecture")
	outputPath := flag.String("o", "", "path of the output tarball")
	push := flag.Bool("push", false, "also push the image to the registry in -name")
	flag.Parse()
	if err := writeImage(*tag, *arch, *outputPath, *push, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func writeImage(tag, arch, outputPath string, push bool, binaries []string) error {
	image, err := oci.BuildImage(arch, oci.NonRoot, binaries...)
	if err != nil {
		return err
	}
	if err := oci.SaveImage(outputPath, tag, image); err != nil {
		return err
	}
	if !push {
		return nil
	}
	return oci.PushImages(tag, image)
}
