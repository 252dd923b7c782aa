package tensor

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/belay/belay/internal/fault"
)

// maxNPZGrowth bounds how much larger the arrays of a .npz file may be than the file.
const maxNPZGrowth = 2 << 30

func decodeNPZ(data []byte) ([]Named, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fault.Invalid("the .npz file is truncated or damaged: %v", err)
	}
	allowance := uint64(len(data)) + maxNPZGrowth
	for _, member := range archive.File {
		if member.UncompressedSize64 > allowance {
			return nil, fault.Unsupported("the .npz file expands past the limit of 2 GiB; " +
				"save it with numpy.savez, uncompressed")
		}
		allowance -= member.UncompressedSize64
	}
	var arrays []Named
	for _, member := range archive.File {
		t, err := decodeMember(member)
		if err != nil {
			return nil, fmt.Errorf("member %q: %w", member.Name, err)
		}
		arrays = append(arrays, Named{strings.TrimSuffix(member.Name, ".npy"), t})
	}
	return arrays, nil
}

func decodeMember(member *zip.File) (*Tensor, error) {
	if !strings.HasSuffix(member.Name, ".npy") {
		return nil, fault.Invalid("not a .npy file, so the archive is not a .npz file")
	}
	r, err := member.Open()
	if err != nil {
		return nil, fault.Invalid("%v", err)
	}
	defer r.Close()
	data, err := io.ReadAll(r) // fails past the declared size
	if err != nil {
		return nil, fault.Invalid("%v", err)
	}
	return decodeNPY(data)
}
