package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// checksumsFile has the format of sha256sum.
const checksumsFile = "SHA256SUMS"

// writeArchives writes an archive for each OS/ARCH, and then their checksums.
func (r release) writeArchives(ctx context.Context, platforms []string) error {
	if len(platforms) == 0 {
		return errors.New("name at least one platform, as OS/ARCH")
	}
	var checksums []byte
	for _, text := range platforms {
		system, arch, found := strings.Cut(text, "/")
		if !found || system == "" || arch == "" {
			return fmt.Errorf("platform %q is not of the form OS/ARCH", text)
		}
		files, err := r.contents(ctx, platform{system, arch})
		if err != nil {
			return err
		}
		pack, extension := packTarGz, "tar.gz"
		if system == "windows" {
			pack, extension = packZip, "zip"
		}
		archive, err := pack(files)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s_%s_%s_%s.%s", product, r.version, system, arch, extension)
		if err := r.write(name, archive); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return r.write(checksumsFile, checksums)
}

func (r release) write(name string, data []byte) error {
	path := filepath.Join(r.out, name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		return err
	}
	_, err := fmt.Println(path)
	return err
}
