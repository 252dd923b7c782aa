package tensor

import (
	"bytes"
	"fmt"
	"os"

	"github.com/belay/belay/internal/fault"
)

// Named is a value and the name that a file gives it, which may be empty.
type Named struct {
	Name  string
	Value Value
}

// ReadFile returns what [Decode] finds in a file.
func ReadFile(path string, like Value) ([]Named, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	values, err := Decode(data, like)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return values, nil
}

// Decode returns the one value of a .npy or .pb file, or the arrays of a .npz file in their order.
// It tells the format by the content. The values may share data's memory.
//
// A .pb file does not say whether it is a TensorProto, a SequenceProto or an OptionalProto. The Go type
// of like chooses; if like is nil, the first of the three that fits is taken. A sequence with no tensors
// has no element type.
func Decode(data []byte, like Value) ([]Named, error) {
	var one Named
	var err error
	switch {
	case len(data) == 0 && !isOptional(like):
		return nil, fault.Invalid("the file is empty")
	case bytes.HasPrefix(data, []byte("version https://git-lfs")):
		return nil, fault.Invalid("this is a Git LFS pointer, not the data: run git lfs pull")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")), bytes.HasPrefix(data, []byte("PK\x05\x06")):
		return decodeNPZ(data)
	case bytes.HasPrefix(data, []byte(npyMagic)):
		one.Value, err = decodeNPY(data)
	default:
		one, err = decodePB(data, like)
	}
	if err != nil {
		return nil, err
	}
	return []Named{one}, nil
}

func isOptional(v Value) bool {
	_, ok := v.(*Optional)
	return ok
}
