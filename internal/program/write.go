package program

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/belay/belay/internal/ir"
)

// Format is the version of the .belay file that Write writes, and the newest that Read reads.
const Format = 1

// The members of the file. All but the manifest begin with the name of their part.
const (
	manifestName   = "manifest.json"
	airSuffix      = ".air"
	omSuffix       = ".om"
	hostSuffix     = ".ir"
	weightsFolder  = ".weights/"
	constantFolder = ".constants/"
)

// firstDate is 1980-01-01 in a zip header. Every member has it, so that the file follows from the program alone.
const firstDate = 1<<5 | 1

type manifest struct {
	Format int `json:"format"`
	*Program
}

type member struct {
	name string
	data []byte
}

// Write writes p as a .belay file: a zip archive whose members are not compressed, so that Read can share them.
func (p *Program) Write(w io.Writer) error {
	text, err := json.MarshalIndent(manifest{Format, p}, "", " ")
	if err != nil {
		return err
	}
	members := []member{{manifestName, append(text, '\n')}}
	for _, part := range p.Parts {
		members = append(members, part.members()...)
	}
	archive := zip.NewWriter(w)
	for _, m := range members {
		size := uint64(len(m.data))
		content, err := archive.CreateRaw(&zip.FileHeader{
			Name: m.name, CRC32: crc32.ChecksumIEEE(m.data), CompressedSize64: size, UncompressedSize64: size,
			CreatorVersion: 20, ReaderVersion: 20,
			ModifiedDate: firstDate, //nolint:staticcheck // CreateRaw does not read Modified.
		})
		if err != nil {
			return err
		}
		if _, err := content.Write(m.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (p Part) members() []member {
	if p.Device == nil {
		text, constants := ir.Printer{Origins: true}.Print(p.Host)
		members := []member{{p.Name + hostSuffix, []byte(text)}}
		for i, t := range constants {
			members = append(members, member{constantName(p.Name, i), t.Bytes()})
		}
		return members
	}
	members := []member{{p.Name + airSuffix, p.Device.Air}}
	for _, path := range slices.Sorted(maps.Keys(p.Device.Weights)) {
		members = append(members, member{p.Name + weightsFolder + path, p.Device.Weights[path]})
	}
	if p.Device.OM != nil {
		members = append(members, member{p.Name + omSuffix, p.Device.OM})
	}
	return members
}

func constantName(part string, index int) string {
	return fmt.Sprintf("%s%s%d", part, constantFolder, index)
}
