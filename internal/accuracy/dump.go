package accuracy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// Dump writes a run's inner tensors into a folder as they come: a .npy file for each time that one is computed,
// and an index, dump.json.
type Dump struct {
	ctx    context.Context
	files  *atomicfile.Batch
	dir    string
	chosen []string

	entries []*dumped
	byName  map[string]*dumped
	stems   map[string]int // in lower case, as some file systems have them; with the number that are alike
}

type dumped struct {
	Name string `json:"name"`
	Node
	Files []string `json:"files"`

	stem string
}

// NewDump returns a dump of the chosen tensors, or with none of all. It is in place once files is committed.
func NewDump(ctx context.Context, files *atomicfile.Batch, dir string, chosen []string) *Dump {
	return &Dump{ctx, files, dir, chosen, []*dumped{}, map[string]*dumped{}, map[string]int{}}
}

// Observer returns the observer for the run.
func (d *Dump) Observer() Observer { return trace(d.chosen, d.add) }

func (d *Dump) add(name string, node ir.Origin, t *tensor.Tensor) error {
	entry := d.byName[name]
	if entry == nil {
		entry = &dumped{Name: name, Node: nodeOf(node), stem: d.newStem(name)}
		d.byName[name], d.entries = entry, append(d.entries, entry)
	}
	file := entry.stem + ".npy"
	if len(entry.Files) > 0 {
		file = fmt.Sprintf("%s@%d.npy", entry.stem, len(entry.Files))
	}
	entry.Files = append(entry.Files, file)
	return d.files.Add(d.ctx, atomicfile.File{
		Path: filepath.Join(d.dir, file), Write: func(w io.Writer) error { return tensor.WriteNPY(w, t) },
	})
}

var (
	unsafeInFiles = regexp.MustCompile(`[^\pL\pN._-]+`)
	deviceFile    = regexp.MustCompile(`(?i)^(|con|prn|aux|nul|com\d|lpt\d)(\.|$)`) // as Windows has them, and no name
)

// newStem returns a name for a tensor's files that every system takes, and that no other tensor has.
func (d *Dump) newStem(name string) string {
	const longest = 200
	stem := strings.TrimLeft(unsafeInFiles.ReplaceAllString(name, "_"), "._-")
	stem = strings.ToValidUTF8(stem[max(len(stem)-longest, 0):], "")
	if deviceFile.MatchString(stem) {
		stem = "_" + stem
	}
	key := strings.ToLower(stem)
	if d.stems[key]++; d.stems[key] > 1 {
		return fmt.Sprint(stem, "~", d.stems[key])
	}
	return stem
}

// Finish takes the run's outputs, for those that no observer was shown, and adds the index.
// It returns the chosen tensors that the run did not compute.
func (d *Dump) Finish(outputs []tensor.Named) (missing []string, err error) {
	for _, output := range outputs {
		if d.byName[output.Name] != nil || d.chosen != nil && !slices.Contains(d.chosen, output.Name) {
			continue
		}
		for _, t := range tensorsOf(output.Value) {
			if err := d.add(output.Name, ir.Origin{}, t); err != nil {
				return nil, err
			}
		}
	}
	index, err := json.MarshalIndent(map[string]any{"tensors": d.entries}, "", "  ")
	if err != nil {
		return nil, err
	}
	missing = slices.DeleteFunc(slices.Clone(d.chosen), func(name string) bool { return d.byName[name] != nil })
	return missing, d.files.Add(d.ctx, atomicfile.Bytes(filepath.Join(d.dir, "dump.json"), append(index, '\n')))
}
