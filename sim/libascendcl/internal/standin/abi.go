//go:build linux

package standin

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/belay/belay/tensor"
)

// The numbers and layouts here are written apart from those of package ascend, and a test holds each side
// to the published ABI, so that the two cannot agree on a mistake.

// Error codes.
const (
	errInvalidParam     = 100000
	errUninitialized    = 100001
	errRepeatInitialize = 100002
	errInvalidFile      = 100003
	errInvalidModelID   = 100011
	errParseModel       = 100013
	errInputMismatch    = 100017
	errOutputMismatch   = 100018
	errNotDynamic       = 100019
	errRepeatFinalize   = 100037
	errRuntimeParam     = 107000
	errInvalidDevice    = 107001
	errNoContext        = 107002
	errStreamContext    = 107003
	errModelContext     = 107004
	errThreadSubscribe  = 107012
	errStreamSubscribe  = 107011
	errNoCallbackThread = 107015
	errReportTimeout    = 507012
	errNotSupported     = 200001
	errOutOfMemory      = 207001
	errFeature          = 207000
	errInternal         = 500000
	errSocVersion       = 507008
	errModelExecute     = 507011
)

// Enumerators and limits.
const (
	runModeDevice = 0
	runModeHost   = 1

	hostToHost     = 0
	hostToDevice   = 1
	deviceToHost   = 2
	deviceToDevice = 3
	copyByAddress  = 4

	overflowSaturates = 0
	overflowIsInfNaN  = 1

	formatND = 2

	callbackBlocks = 1

	maxDims       = 128
	maxGears      = 128
	gearInputName = "ascend_mbatch_shape_data"

	majorVersion, minorVersion, patchVersion = 1, 17, 0
)

// ioDims is an aclmdlIODims.
type ioDims struct {
	name     [128]byte
	dimCount uint64
	dims     [maxDims]int64
}

// batchGears is an aclmdlBatch.
type batchGears struct {
	batchCount uint64
	batch      [maxGears]uint64
}

// imageGears is an aclmdlHW.
type imageGears struct {
	hwCount uint64
	hw      [maxGears][2]uint64
}

// dataTypes is indexed by aclDataType.
var dataTypes = []tensor.DType{
	0: tensor.Float32, 1: tensor.Float16, 2: tensor.Int8, 3: tensor.Int32, 4: tensor.Uint8, 6: tensor.Int16,
	7: tensor.Uint16, 8: tensor.Uint32, 9: tensor.Int64, 10: tensor.Uint64, 11: tensor.Float64, 12: tensor.Bool,
	16: tensor.Complex64, 17: tensor.Complex128, 27: tensor.BFloat16,
	35: tensor.Float8E5M2, 36: tensor.Float8E4M3FN, 37: tensor.Float8E8M0,
}

// address is a pointer that the application gave or gets. Only the host's may be followed.
type address uintptr

func (a address) pointer() *byte { return *(**byte)(unsafe.Pointer(&a)) }

func addressOf(data []byte) address { return address(unsafe.Pointer(unsafe.SliceData(data))) }

// text is a C string.
type text address

func (t text) read(name string) string {
	return unix.BytePtrToString(given(address(t).pointer(), name))
}

// setText fills a C array with as much of s as fits.
func setText(array []byte, s string) { array[copy(array[:len(array)-1], s)] = 0 }

// text returns a C string that lasts for ever: the table keeps it from the collector, which moves nothing.
func (l *Library) text(s string) text {
	if l.texts[s] == nil {
		l.texts[s] = append([]byte(s), 0)
	}
	return text(addressOf(l.texts[s]))
}
