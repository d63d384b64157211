package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The bounds on one file.
const (
	MaxSize  = 32 << 20
	MaxDepth = 200
	// MaxExpansion is how many bytes aliases may add.
	MaxExpansion = 16 << 20
)

// Stdin is the name of the file that "-" stands for.
const Stdin = "<stdin>"

// File is a parsed file.
type File struct {
	Name string
	// Objects holds Argo's objects, in the file's order.
	Objects []*Object
	// Errors tells of the documents that could not be read.
	Errors []*Error

	documents []*document
}

// Read parses the given files, the .yaml, .yml and .json files under the given
// folders, and stdin for "-". It fails only if it cannot get at one of them.
func Read(paths []string, stdin io.Reader) ([]*File, error) {
	names, err := expand(paths)
	if err != nil {
		return nil, err
	}
	files := make([]*File, len(names))
	for i, name := range names {
		if name == "-" {
			files[i], err = readFrom(Stdin, stdin)
		} else {
			files[i], err = readFile(name)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// expand replaces folders by their files, and drops repeats.
func expand(paths []string) ([]string, error) {
	var names []string
	seen := map[string]bool{}
	add := func(name string) {
		if clean := filepath.Clean(name); !seen[clean] {
			seen[clean] = true
			names = append(names, name)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			add(path)
			continue
		}
		found := false
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
				found = true
				add(filepath.Join(path, name))
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if !found {
			return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
		}
	}
	return names, nil
}

func readFile(name string) (*File, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	return readFrom(name, source)
}

func readFrom(name string, source io.Reader) (*File, error) {
	text := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(name, string(data)), nil
}

// Parse reads the text of one file.
func Parse(name, text string) *File {
	file := &File{Name: name}
	if len(text) > MaxSize {
		file.Errors = []*Error{{Position{name, 1, 1}, fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20), "Split it into smaller files."}}
		return file
	}
	bounds := newBounds()
	for _, doc := range split(name, text) {
		file.documents = append(file.documents, doc)
		if err := doc.load(bounds); err != nil {
			file.Errors = append(file.Errors, err)
			if err.Message == helmMessage || bounds.spent() {
				break
			}
		}
		file.Objects = append(file.Objects, doc.objects...)
	}
	return file
}

// Objects lists the objects of all files.
func Objects(files []*File) []*Object {
	var objects []*Object
	for _, file := range files {
		objects = append(objects, file.Objects...)
	}
	return objects
}
