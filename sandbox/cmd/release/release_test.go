package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/argo-timeouts/argo-timeouts/sandbox"
)

const testVersion = "9.8.7"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
	return string(printed)
}

// makeTarget builds for this machine and without -trimpath, so that Go's build cache has the packages.
func makeTarget(t *testing.T, target string) (dist string) {
	t.Helper()
	dist = t.TempDir()
	output(t, sandbox.Checkout(), "make", target, "DIST="+dist, "VERSION="+testVersion, "BUILDFLAGS=", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	return dist
}

func TestMakeDist(t *testing.T) {
	dist := makeTarget(t, "dist")
	archiveName := fmt.Sprintf("argo-timeouts_%s_%s_%s.tar.gz", testVersion, runtime.GOOS, runtime.GOARCH)
	archive, err := os.ReadFile(filepath.Join(dist, archiveName))
	check(t, err)
	checksums, err := os.ReadFile(filepath.Join(dist, checksumsFile))
	check(t, err)
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), archiveName); string(checksums) != want {
		t.Errorf("the checksums are %q, want %q", checksums, want)
	}
	output(t, dist, "tar", "-xzf", archiveName, "LICENSE", product)
	if got := output(t, dist, "./"+product, "version"); !strings.HasPrefix(got, "argo-timeouts "+testVersion+" ") {
		t.Errorf("the program says %q", got)
	}
}

func TestMakeImage(t *testing.T) {
	tag, err := name.NewTag("argo-timeouts:" + testVersion)
	check(t, err)
	image, err := tarball.ImageFromPath(filepath.Join(makeTarget(t, "image"), imageFile), &tag)
	check(t, err)
	config, err := image.ConfigFile()
	check(t, err)
	if config.Config.User != "65532:65532" || config.OS != "linux" || !slices.Equal(config.Config.Entrypoint, []string{"/argo-timeouts"}) {
		t.Errorf("the config is %+v", config)
	}
	content := mutate.Extract(image)
	defer content.Close()
	var files []string
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		files = append(files, fmt.Sprintf("%s %o", header.Name, header.Mode))
		if header.Name != product {
			continue
		}
		data, err := io.ReadAll(archive)
		check(t, err)
		program, err := elf.NewFile(bytes.NewReader(data))
		check(t, err)
		if program.Section(".interp") != nil {
			t.Error("the program needs a dynamic linker, which the image lacks")
		}
	}
	if want := []string{"LICENSE 644", "argo-timeouts 755"}; !slices.Equal(files, want) {
		t.Errorf("the image holds %q, want %q", files, want)
	}
}

func TestZipHoldsItsFilesAndNoBuildTime(t *testing.T) {
	packed, err := packZip([]file{{"argo-timeouts.exe", 0o755, []byte("MZ")}})
	check(t, err)
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	check(t, err)
	data, err := fs.ReadFile(archive, "argo-timeouts.exe")
	check(t, err)
	if modified := archive.File[0].Modified; string(data) != "MZ" || !modified.Equal(epoch) {
		t.Errorf("got %q, modified at %s", data, modified)
	}
}

func TestBadPlatformsAreRefused(t *testing.T) {
	for _, platforms := range [][]string{nil, {"linux"}, {"linux/"}, {"/amd64"}} {
		if err := (release{out: t.TempDir()}).writeArchives(t.Context(), platforms); err == nil || !strings.Contains(err.Error(), "OS/ARCH") {
			t.Errorf("%q gives %v", platforms, err)
		}
	}
}
