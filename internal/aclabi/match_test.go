package aclabi

import (
	"reflect"
	"testing"
	"unsafe"
)

// The other tests of the ABI are only as good as this comparison's power to refuse.
func TestMatches(t *testing.T) {
	abi := &ABI{
		Typedefs: map[string]string{"aclError": "int", "aclrtStream": "void*", "aclmdlDesc": "struct aclmdlDesc"},
		Enums:    map[string]map[string]int64{"aclFormat": {"ND": 2}},
		Structs:  map[string]Struct{"pair": {16, []Variable{{"name", "char[3]", 0}, {"count", "size_t", 8}}}},
	}
	type (
		pair struct {
			name  [3]byte
			count uint64
		}
		longer struct {
			name  [4]byte
			count uint64
		}
		renamed struct {
			name [3]byte
			size uint64
		}
	)
	for _, c := range []struct {
		ctype string
		value any
		want  bool
	}{
		{"aclError", int32(0), true}, {"aclError", int64(0), false}, {"aclError", uint32(0), false},
		{"size_t", uint64(0), true}, {"size_t", uint32(0), false}, {"size_t", uintptr(0), false},
		{"aclFormat", int32(0), true}, {"aclFormat*", new(int32), true}, {"aclFormat*", new(int64), false},
		{"aclrtStream", uintptr(0), true}, {"aclrtStream*", new(uintptr), true}, {"aclrtStream", new(uintptr), false},
		{"const aclmdlDesc*", unsafe.Pointer(nil), true}, {"aclmdlDesc*", uint64(0), false},
		{"const char*", "", true}, {"const void*", "", false}, {"const char**", new(*byte), true},
		{"float", float32(0), true}, {"float", int32(0), false},
		{"pair*", &pair{name: [3]byte{}, count: 0}, true},
		{"pair*", &longer{name: [4]byte{}, count: 0}, false},
		{"pair*", &renamed{name: [3]byte{}, size: 0}, false},
		{"uint64_t[4][2]", [4][2]uint64{}, true}, {"uint64_t[4][2]", [2][4]uint64{}, false},
	} {
		if got := abi.Matches(c.ctype, reflect.TypeOf(c.value)); got != c.want {
			t.Errorf("Matches(%s, %T) = %v", c.ctype, c.value, got)
		}
	}
}
