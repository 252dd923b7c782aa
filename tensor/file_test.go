package tensor

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/fault"
)

func npyFile(version byte, descr, fortran, shape, data string) []byte {
	header := "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n"
	file := binary.LittleEndian.AppendUint16([]byte(npyMagic+string([]byte{version, 0})), uint16(len(header)))
	if version > 1 {
		file = append(file, 0, 0)
	}
	return append(file, header+data...)
}

func narrow(dtype DType, values ...float64) *Tensor { return FromFloats(dtype, values, len(values)) }

// The files are written out from NumPy's and ONNX's descriptions of their formats.
var goodFiles = []struct {
	name string
	file []byte
	want Named
}{
	{"npy scalar", npyFile(1, "<f4", "False", "()", "\x00\x00\x80\x3f"), Named{"", Of([]float32{1})}},
	{"npy big-endian", npyFile(2, ">i2", "False", "(2L,)", "\x01\x02\xff\xfe"), Named{"", Of([]int16{258, -2}, 2)}},
	{"npy complex", npyFile(1, ">c8", "False", "()", "\x3f\x80\x00\x00\x40\x00\x00\x00"),
		Named{"", Of([]complex64{1 + 2i})}},
	{"npy column-major", npyFile(3, "|u1", "True", "(2, 1, 3)", "\x01\x04\x02\x05\x03\x06"),
		Named{"", Of([]uint8{1, 2, 3, 4, 5, 6}, 2, 1, 3)}},
	{"npy bool", npyFile(1, "|b1", "False", "(2,)", "\x00\x07"), Named{"", Of([]bool{false, true}, 2)}},
	{"npy unicode", npyFile(1, "<U2", "False", "(1,)", "\xe9\x00\x00\x00\x00\x00\x00\x00"),
		Named{"", Of([]string{"é"}, 1)}},
	{"npy bytes", npyFile(1, "|S2", "False", "(2,)", "abc\x00"), Named{"", Of([]string{"ab", "c"}, 2)}},
	{"npy empty", npyFile(1, "<f8", "True", "(0, 3)", ""), Named{"", New(Float64, 0, 3)}},
	{"pb raw", []byte("\x08\x01\x10\x01\x42\x01x\x4a\x04\x00\x00\x80\x3f"), Named{"x", Of([]float32{1}, 1)}},
	{"pb int4", []byte("\x08\x03\x10\x16\x4a\x02\xf1\x08"), Named{"", narrow(Int4, 1, -1, -8)}},
	{"pb uint2 in int32_data", []byte("\x08\x03\x10\x19\x2a\x01\x1b"), Named{"", narrow(Uint2, 3, 2, 1)}},
	{"pb float16 in int32_data", []byte("\x08\x01\x10\x0a\x2a\x02\x80\x78"), Named{"", narrow(Float16, 1)}},
	{"pb uint32 in uint64_data", []byte("\x10\x0c\x5a\x01\x07"), Named{"", Of([]uint32{7})}},
	{"pb sequence", []byte("\x0a\x01s\x10\x01\x1a\x05\x10\x02\x4a\x01\x09"),
		Named{"s", &Sequence{Uint8, []*Tensor{Of([]uint8{9})}}}},
}

func TestDecode(t *testing.T) {
	for _, c := range goodFiles {
		got, err := Decode(c.file, nil)
		if diff := cmp.Diff([]Named{c.want}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
	}
}

func TestDecodeNamesTheCause(t *testing.T) {
	for cause, file := range map[string][]byte{
		"empty":          nil,
		"LFS":            []byte("version https://git-lfs.github.com/spec/v1\n"),
		"truncated":      npyFile(1, "<f4", "False", "(1000000000000,)", "1234"),
		"pickled":        npyFile(1, "|O", "False", "(1,)", ""),
		"negative":       npyFile(1, "<f4", "False", "(-1,)", ""),
		"version 9":      npyFile(9, "<f4", "False", "()", "1234"),
		"needs 8 bytes":  []byte("\x08\x02\x10\x01\x4a\x04\x00\x00\x80\x3f"),
		"not a whole":    []byte("1.0, 2.0, 3.0\n"),
		".npz file is t": []byte("PK\x03\x04abc"),
	} {
		_, err := Decode(file, nil)
		if err == nil || !strings.Contains(err.Error(), cause) ||
			!errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestPBRoundTrip(t *testing.T) {
	one := Of([]float32{1.5}, 1)
	values := []Value{
		Of([]string{"a", ""}, 2), Of(make([]float32, 4096), 64, 64), &Sequence{},
		&Sequence{Float32, []*Tensor{one, one}},
		&Optional{}, &Optional{one}, &Optional{&Sequence{Float32, []*Tensor{one}}},
	}
	for dtype := Float32; dtype.Valid(); dtype++ {
		values = append(values, New(dtype, 0, 2))
		if dtype != String {
			x := New(dtype, 5)
			x.Bytes()[4*dtype.Size()] = 1
			values = append(values, x)
		}
	}
	for _, v := range values {
		var file bytes.Buffer
		if err := WritePB(&file, Named{"v", v}); err != nil {
			t.Fatal(err)
		}
		got, err := Decode(file.Bytes(), v)
		if diff := cmp.Diff([]Named{{"v", v}}, got); err != nil || diff != "" {
			t.Errorf("%v: %v\n%s", v, err, diff)
		}
	}
}

func npzFile(t testing.TB, arrays ...Named) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, array := range arrays {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: array.Name + ".npy"})
		if err == nil {
			err = WriteNPY(member, array.Value.(*Tensor))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestNPYWidensWhatNumPyLacks(t *testing.T) {
	text, half := Of([]string{"né", ""}, 2, 1), narrow(Float16, 0.5)
	arrays := []Named{{"b", narrow(BFloat16, 1.5, -3)}, {"a/i", narrow(Int4, -8)}, {"s", text}, {"h", half}}
	got, err := Decode(npzFile(t, arrays...), nil)
	want := []Named{{"b", narrow(Float32, 1.5, -3)}, {"a/i", narrow(Int8, -8)}, {"s", text}, {"h", half}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range goodFiles {
		f.Add(c.file)
	}
	f.Add(npzFile(f, Named{"x", New(Int8, 2)}))
	f.Fuzz(func(t *testing.T, file []byte) {
		values, _ := Decode(file, nil)
		for _, v := range values {
			var again bytes.Buffer
			if err := WritePB(&again, v); err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(again.Bytes(), v.Value); err != nil || !cmp.Equal(got, []Named{v}) {
				t.Errorf("%v came back as %v (%v)", v, got, err)
			}
		}
	})
}
