package main

import (
	"bytes"
	"context"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	imageFile = product + "-image.tar"
	// imageUser is numeric, or a kubelet could not tell that it is not root.
	imageUser = "65532:65532"
)

// writeImage writes an image with no base, in the format of `docker save`.
func (r release) writeImage(ctx context.Context, reference, arch string) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	files, err := r.contents(ctx, platform{"linux", arch})
	if err != nil {
		return err
	}
	packed, err := packTarGz(files)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil })
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       imageUser,
			Entrypoint: []string{"/" + product},
			Labels: map[string]string{
				"org.opencontainers.image.title":    product,
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := tarball.Write(tag, image, &archive); err != nil {
		return err
	}
	return r.write(imageFile, archive.Bytes())
}
