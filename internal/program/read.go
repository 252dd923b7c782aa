package program

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// DefaultMaxExpansion is the usual limit on the bytes that compressed members expand to.
// Write compresses none, but an archive may have been packed again by another tool.
const DefaultMaxExpansion = 4 << 30

// maxRatio bounds the expansion of a large member too: weights hardly compress.
const maxRatio = 200

var partName = regexp.MustCompile(`^\w+$`)

// Is reports whether data starts as a .belay file does.
func Is(data []byte) bool {
	const nameAt = 30
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) &&
		bytes.HasPrefix(data[min(nameAt, len(data)):], []byte(manifestName))
}

// Read returns the program in a .belay file, whose memory it goes on sharing.
func Read(data []byte, maxExpansion int64) (*Program, error) {
	members, err := unpack(data, maxExpansion)
	if err != nil {
		return nil, err
	}
	text, ok := members[manifestName]
	if !ok {
		return nil, fault.Invalid("this zip archive is no belay program: it has no %s", manifestName)
	}
	var version struct{ Format int }
	if err := json.Unmarshal(text, &version); err == nil && version.Format > Format {
		return nil, fault.Unsupported("the program has format version %d, from a newer belay; "+
			"this one reads up to %d: upgrade belay, or compile the model again", version.Format, Format)
	}
	m := manifest{Program: &Program{}}
	if err := json.Unmarshal(text, &m); err != nil {
		return nil, damaged(manifestName, err)
	}
	if m.Format < 1 {
		return nil, damaged(manifestName, errors.New("it has no format version"))
	}
	for i := range m.Parts {
		if err := m.Parts[i].fill(m.Chip, members); err != nil {
			return nil, err
		}
	}
	if err := m.Validate(); err != nil {
		return nil, damaged(manifestName, err)
	}
	return m.Program, nil
}

func damaged(member string, cause error) error {
	return fault.Invalid("member %q is damaged (%v): copy or compile the program again", member, cause)
}

func unpack(data []byte, allowance int64) (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fault.Invalid("the program is truncated or damaged (%v): copy or compile it again", err)
	}
	members, limit := map[string][]byte{}, allowance
	for _, f := range archive.File {
		if _, repeated := members[f.Name]; repeated {
			return nil, damaged(f.Name, errors.New("it occurs twice"))
		}
		if !filepath.IsLocal(f.Name) || strings.Contains(f.Name, `\`) || !f.Mode().IsRegular() && !f.Mode().IsDir() {
			return nil, fault.Invalid("member %q is a link, or reaches outside the archive", f.Name)
		}
		if f.Method != zip.Store {
			if f.UncompressedSize64 > uint64(allowance) || f.UncompressedSize64 > 64<<20+maxRatio*uint64(len(data)) {
				return nil, fault.Unsupported("member %q expands to %d bytes, past the limit on archive expansion "+
					"(%d bytes in all, and %d times the file): store it uncompressed",
					f.Name, f.UncompressedSize64, limit, maxRatio)
			}
			allowance -= int64(f.UncompressedSize64)
		}
		if members[f.Name], err = content(data, f); err != nil {
			return nil, damaged(f.Name, err)
		}
	}
	return members, nil
}

func content(data []byte, f *zip.File) ([]byte, error) {
	if f.Method != zip.Store {
		r, err := f.Open()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return io.ReadAll(r)
	}
	start, err := f.DataOffset()
	if err != nil {
		return nil, err
	}
	if start < 0 || start > int64(len(data)) || f.UncompressedSize64 > uint64(int64(len(data))-start) {
		return nil, io.ErrUnexpectedEOF
	}
	stored := data[start:][:f.UncompressedSize64:f.UncompressedSize64]
	if crc32.ChecksumIEEE(stored) != f.CRC32 {
		return nil, zip.ErrChecksum
	}
	return stored, nil
}

// fill gives a part what the manifest leaves to other members.
func (p *Part) fill(chip string, members map[string][]byte) (err error) {
	name := p.Name + hostSuffix
	if p.Device != nil {
		name = p.Name + airSuffix
	}
	code, ok := members[name]
	if !ok {
		return damaged(name, errors.New("it is missing"))
	}
	if d := p.Device; d != nil {
		d.Name, d.Chip, d.Air, d.OM, d.Weights = p.Name, chip, code, members[p.Name+omSuffix], map[string][]byte{}
		for name, data := range members {
			if path, ok := strings.CutPrefix(name, p.Name+weightsFolder); ok && path != "" &&
				!strings.HasSuffix(path, "/") {
				if !filepath.IsLocal(path) {
					return damaged(name, errors.New("it reaches outside its folder"))
				}
				d.Weights[path] = data
			}
		}
		return nil
	}
	parser := ir.Parser{Dialect: ops.All()}
	for members[constantName(p.Name, len(parser.Constants))] != nil {
		parser.Constants = append(parser.Constants, members[constantName(p.Name, len(parser.Constants))])
	}
	if p.Host, err = parser.Parse(string(code)); err != nil {
		return damaged(name, err)
	}
	return nil
}

// Validate checks that each slot is filled once, before it is read, with a value that its readers admit.
func (p *Program) Validate() error {
	types := map[int]ir.Type{}
	total := len(p.Inputs)
	for i, port := range p.Inputs {
		types[i] = port.Type
	}
	for _, part := range p.Parts {
		total += len(part.Outputs)
	}
	read := func(slots []int, ports []Port) error {
		if len(slots) != len(ports) {
			return fmt.Errorf("%d slots feed %d ports", len(slots), len(ports))
		}
		for i, slot := range slots {
			if t, filled := types[slot]; !filled || !t.Admits(ports[i].Type) {
				return fmt.Errorf("slot %d does not hold the %v that %q wants", slot, ports[i].Type, ports[i].Name)
			}
		}
		return nil
	}
	for _, part := range p.Parts {
		inputs, outputs := part.Ports()
		if !partName.MatchString(part.Name) || len(outputs) != len(part.Outputs) {
			return fmt.Errorf("part %q has a bad name or the wrong number of outputs", part.Name)
		}
		err := read(part.Inputs, inputs)
		if err == nil && part.Device != nil {
			err = errors.Join(part.Device.Shapes.validate(inputs), part.Device.validateAIPP())
		}
		if err != nil {
			return fmt.Errorf("part %q: %w", part.Name, err)
		}
		for i, slot := range part.Outputs {
			if _, filled := types[slot]; filled || slot < 0 || slot >= total {
				return fmt.Errorf("part %q cannot fill slot %d", part.Name, slot)
			}
			types[slot] = outputs[i].Type
		}
	}
	return errors.Join(read(p.OutputSlots, p.Outputs), p.Shapes.validate(p.Inputs))
}
