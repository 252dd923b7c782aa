// Package om reads the header of a .om file, the form in which AscendCL loads a model, and makes the header
// that marks one as simulated.
package om

import (
	"bytes"
	"encoding/binary"

	"github.com/belay/belay/internal/fault"
)

// HeaderSize is the number of bytes that precede a model.
const HeaderSize = 256

const (
	magic = "IMOD"
	mark  = "simulated by belay, for no card"

	// Offsets of the header's fields.
	headerSizeAt = 4
	modelTypeAt  = 82
	userInfoAt   = 120
	platformAt   = 160
	platformSize = 20
	lengthAt     = 184

	noModelType = 0xff
)

// Check returns an error unless file is a whole .om file, as far as its header tells.
func Check(file []byte) error {
	if len(file) < HeaderSize || !bytes.HasPrefix(file, []byte(magic)) {
		return fault.Invalid("not a .om file: its %d bytes do not begin with a header marked %s", len(file), magic)
	}
	// Old compilers leave the length at zero.
	want, got := binary.LittleEndian.Uint64(file[lengthAt:]), uint64(len(file)-HeaderSize)
	if got == 0 || want != 0 && want != got {
		return fault.Invalid("damaged .om file: %d bytes follow its header, which announces %d", got, want)
	}
	return nil
}

// Simulated reports whether the stand-in for CANN made file.
func Simulated(file []byte) bool {
	return len(file) >= HeaderSize && bytes.HasPrefix(file[userInfoAt:], []byte(mark))
}

// Simulate returns a simulated .om file that holds body. Its header gives no version, no count of models
// and a model type that GE lacks.
func Simulate(chip string, body []byte) []byte {
	file := make([]byte, HeaderSize, HeaderSize+len(body))
	copy(file, magic)
	binary.LittleEndian.PutUint32(file[headerSizeAt:], HeaderSize)
	file[modelTypeAt] = noModelType
	copy(file[userInfoAt:], mark)
	copy(file[platformAt:platformAt+platformSize-1], chip)
	binary.LittleEndian.PutUint64(file[lengthAt:], uint64(len(body)))
	return append(file, body...)
}
