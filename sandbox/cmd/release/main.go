// Command release builds the container image and the archives. `make image` and `make dist` run it.
// The same source and toolchain give the same bytes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const product = "argo-timeouts"

// release is one version of the product, and where its files go.
type release struct {
	source, out, version, buildFlags string
}

type platform struct{ os, arch string }

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || !slices.Contains([]string{"image", "archives"}, os.Args[1]) {
		log.Fatal("usage: release image [flags] | release archives [flags] OS/ARCH...")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal("release: ", err)
	}
}

func run(command string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var r release
	flags := flag.NewFlagSet(command, flag.ExitOnError)
	flags.StringVar(&r.source, "source", ".", "Root of the checkout")
	flags.StringVar(&r.out, "out", "dist", "Folder to write to")
	flags.StringVar(&r.version, "version", "devel", "Version that the program reports")
	flags.StringVar(&r.buildFlags, "buildflags", "-trimpath", "Further flags for go build")
	name := flags.String("name", product+":devel", "Name and tag of the image")
	arch := flags.String("arch", runtime.GOARCH, "Architecture of the image")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	if command == "image" {
		return r.writeImage(ctx, *name, *arch)
	}
	return r.writeArchives(ctx, flags.Args())
}

// contents returns what is shipped for a platform: the program, statically linked, and its licence.
func (r release) contents(ctx context.Context, target platform) ([]file, error) {
	work, err := os.MkdirTemp("", "release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	name := product
	if target.os == "windows" {
		name += ".exe"
	}
	build := exec.CommandContext(ctx, "go", slices.Concat(
		[]string{"build", "-o", filepath.Join(work, name), "-ldflags", "-s -w -X main.version=" + r.version},
		strings.Fields(r.buildFlags),
		[]string{"./cmd/" + product},
	)...)
	build.Dir, build.Stderr = r.source, os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+target.os, "GOARCH="+target.arch)
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w", target.os, target.arch, err)
	}
	program, err := os.ReadFile(filepath.Join(work, name))
	if err != nil {
		return nil, err
	}
	licence, err := os.ReadFile(filepath.Join(r.source, "LICENSE"))
	return []file{{name, 0o755, program}, {"LICENSE", 0o644, licence}}, err
}
