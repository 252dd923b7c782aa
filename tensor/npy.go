package tensor

import (
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/fault"
)

const npyMagic = "\x93NUMPY"

// npyCodes are NumPy's names for the numeric types that it has.
var npyCodes = [...]string{
	Bool: "b1", Int8: "i1", Int16: "i2", Int32: "i4", Int64: "i8", Uint8: "u1", Uint16: "u2",
	Uint32: "u4", Uint64: "u8",
	Float16: "f2", Float32: "f4", Float64: "f8", Complex64: "c8", Complex128: "c16", Int2: "",
}

// The three entries of the header, which is a Python dictionary.
var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([A-Za-z])(\d{0,9})['"]`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([-\d\s,L]*)\)`)
)

type npyHeader struct {
	bigEndian, columnMajor bool
	kind                   string // NumPy's letter
	width                  int    // in bytes, or for kind U in characters
	shape                  []int
}

// WriteNPY writes t in NumPy's format. A type that NumPy lacks is widened, exactly: bfloat16, float8
// and float4 to float32, and integers narrower than a byte to int8 or uint8.
func WriteNPY(w io.Writer, t *Tensor) error {
	code, data := npyElements(t)
	sizes := make([]string, len(t.shape))
	for i, size := range t.shape {
		sizes[i] = strconv.Itoa(size) + ","
	}
	header := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", code, strings.Join(sizes, " "))
	const prelude, alignment = len(npyMagic) + 4, 64
	header += strings.Repeat(" ", alignment-1-(prelude+len(header))%alignment) + "\n"
	if len(header) > 0xffff {
		return fault.Unsupported("%d axes are too many for a .npy file", len(t.shape))
	}
	start := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))
	if _, err := w.Write(append(start, header...)); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

func npyElements(t *Tensor) (code string, data []byte) {
	switch {
	case npyCodes[t.dtype] != "":
		return npyCodes[t.dtype], t.data
	case t.dtype.IsFloat():
		wide := make([]float32, t.Len())
		for i := range wide {
			wide[i] = float32(t.Float(i))
		}
		return "f4", Of(wide, len(wide)).data
	case t.dtype.IsSigned():
		return "i1", t.data
	case t.dtype.IsInteger():
		return "u1", t.data
	}
	width := 1
	for _, s := range t.strings {
		width = max(width, utf8.RuneCountInString(s))
	}
	runes := make([]rune, width*len(t.strings))
	for i, s := range t.strings {
		copy(runes[i*width:], []rune(s))
	}
	return "U" + strconv.Itoa(width), Of(runes, len(runes)).data
}

func decodeNPY(file []byte) (*Tensor, error) {
	h, data, err := splitNPY(file)
	if err != nil {
		return nil, err
	}
	dtype, size, unit, err := h.element()
	if err != nil {
		return nil, err
	}
	count, err := Count(h.shape)
	if err != nil {
		return nil, err
	}
	if len(data)/size < count {
		return nil, fault.Invalid("the .npy file is truncated: it has %d of the %d elements of shape %v",
			len(data)/size, count, h.shape)
	}
	data = data[:count*size]
	if h.columnMajor {
		data = toRowMajor(data, h.shape, size)
	}
	if h.bigEndian || dtype == Bool {
		data = slices.Clone(data)
		for word := range slices.Chunk(data, unit) {
			slices.Reverse(word)
			if dtype == Bool {
				word[0] = min(word[0], 1)
			}
		}
	}
	if dtype == String {
		return Of(npyStrings(data, size, unit), h.shape...), nil
	}
	return FromBytes(dtype, data, h.shape...)
}

// splitNPY parses the header of a .npy file and returns what follows it.
func splitNPY(file []byte) (h npyHeader, data []byte, err error) {
	const start = len(npyMagic) + 2
	if len(file) < start+4 || string(file[:len(npyMagic)]) != npyMagic {
		return h, nil, fault.Invalid("the .npy file is truncated or damaged")
	}
	length := int(binary.LittleEndian.Uint32(file[start:]))
	switch version := file[len(npyMagic)]; version {
	case 1:
		length, data = length&0xffff, file[start+2:]
	case 2, 3:
		data = file[start+4:]
	default:
		return h, nil, fault.Unsupported("the .npy file has version %d; belay reads 1 to 3", version)
	}
	if length > len(data) {
		return h, nil, fault.Invalid("the .npy file is truncated in its header")
	}
	h, err = parseNPYHeader(string(data[:length]))
	return h, data[length:], err
}

func parseNPYHeader(text string) (npyHeader, error) {
	descr, order, shape := npyDescr.FindStringSubmatch(text), npyFortran.FindStringSubmatch(text),
		npyShape.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return npyHeader{}, fault.Invalid("the .npy header %.200q does not describe a plain array",
			strings.TrimSpace(text))
	}
	h := npyHeader{bigEndian: descr[1] == ">", kind: descr[2], columnMajor: order[1] == "True"}
	h.width, _ = strconv.Atoi(descr[3]) // objects have no width
	for field := range strings.FieldsSeq(strings.NewReplacer(",", " ", "L", " ").Replace(shape[1])) {
		size, err := strconv.Atoi(field)
		if err != nil {
			return h, fault.Invalid("the .npy header has a size of %.40q", field)
		}
		h.shape = append(h.shape, size)
	}
	return h, nil
}

// element returns the elements' type, their size, and the size of the parts that have a byte order.
func (h npyHeader) element() (dtype DType, size, unit int, err error) {
	code := h.kind + strconv.Itoa(h.width)
	known := slices.Index(npyCodes[:], code)
	switch {
	case h.kind == "U" && h.width > 0:
		return String, 4 * h.width, 4, nil
	case h.kind == "S" && h.width > 0:
		return String, h.width, 1, nil
	case h.kind == "O":
		return 0, 0, 0, fault.Unsupported("the .npy file holds pickled Python objects; " +
			"convert the array with astype(str) or to a numeric type")
	case known < 0:
		return 0, 0, 0, fault.Unsupported("the .npy file has elements of NumPy type %q; "+
			"use a .pb file for types that NumPy lacks", code)
	case h.kind == "c":
		return DType(known), h.width, h.width / 2, nil
	}
	return DType(known), h.width, h.width, nil
}

// toRowMajor reorders elements of the given size that are stored with the first axis fastest.
func toRowMajor(data []byte, shape []int, size int) []byte {
	long := slices.DeleteFunc(slices.Clone(shape), func(extent int) bool { return extent == 1 })
	out := make([]byte, len(data))
	for from := range len(data) / size {
		to, rest := 0, from
		for _, extent := range long {
			to, rest = to*extent+rest%extent, rest/extent
		}
		copy(out[to*size:], data[from*size:(from+1)*size])
	}
	return out
}

// npyStrings splits zero-padded strings whose characters take unit bytes.
func npyStrings(data []byte, size, unit int) []string {
	text := make([]string, 0, len(data)/size)
	for element := range slices.Chunk(data, size) {
		s := string(element)
		if unit == 4 {
			s = string(Data[rune](&Tensor{dtype: Int32, data: element}))
		}
		text = append(text, strings.TrimRight(s, "\x00"))
	}
	return text
}
