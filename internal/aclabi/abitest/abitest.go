// Package abitest holds Go declarations to the published ABI of AscendCL.
package abitest

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/belay/belay/internal/aclabi"
	"github.com/belay/belay/internal/corpus"
	"github.com/belay/belay/tensor"
)

// Load returns the published facts, which lie beside the corpus.
func Load(t testing.TB) *aclabi.ABI {
	t.Helper()
	abi, err := aclabi.Read(corpus.Facts(t, "acl_abi.json"))
	if err != nil {
		t.Fatal(err)
	}
	return abi
}

// Bindings checks each field of a struct of functions against the one that its `c` tag names.
func Bindings(t testing.TB, table reflect.Type, unpublished ...string) {
	t.Helper()
	abi := Load(t)
	for field := range table.Fields() {
		name, f := field.Tag.Get("c"), field.Type
		err := abi.MatchFunction(name, slices.Collect(f.Ins()), slices.Collect(f.Outs()))
		if err != nil && !slices.Contains(unpublished, name) {
			t.Error(err)
		}
	}
}

// Values checks numbers and strings against the constants, enumerators or error codes of the same names.
func Values(t testing.TB, values map[string]any) {
	t.Helper()
	abi := Load(t)
	for name, got := range values {
		want := abi.Constants[name]
		if number, ok := abi.Value(name); ok {
			want = number
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

var dataTypeNames = map[tensor.DType]string{
	tensor.Float32: "FLOAT", tensor.Float16: "FLOAT16", tensor.Float64: "DOUBLE", tensor.BFloat16: "BF16",
	tensor.Int8: "INT8", tensor.Int16: "INT16", tensor.Int32: "INT32", tensor.Int64: "INT64", tensor.Bool: "BOOL",
	tensor.Uint8: "UINT8", tensor.Uint16: "UINT16", tensor.Uint32: "UINT32", tensor.Uint64: "UINT64",
	tensor.Complex64: "COMPLEX64", tensor.Complex128: "COMPLEX128",
	tensor.Float8E5M2: "FLOAT8_E5M2", tensor.Float8E4M3FN: "FLOAT8_E4M3FN", tensor.Float8E8M0: "FLOAT8_E8M0",
}

// DataType checks that a number is the aclDataType of a type.
func DataType(t testing.TB, dtype tensor.DType, number int32) {
	t.Helper()
	Values(t, map[string]any{"ACL_" + dataTypeNames[dtype]: number})
}
