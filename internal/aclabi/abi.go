// Package aclabi reads acl_abi.json, the table of published facts about AscendCL's binary interface, and
// compares Go declarations with it. Only tests and the generator of acl.h use it.
package aclabi

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// ABI is the table.
type ABI struct {
	Meta struct {
		CoreFunctions []string `json:"core_functions"`
	}
	Functions  map[string]Function
	Typedefs   map[string]string
	Enums      map[string]map[string]int64
	Structs    map[string]Struct
	ErrorCodes map[string]int64 `json:"error_codes"`
	Constants  map[string]any   // numbers and strings
	Wrappers   map[string]struct {
		Return string
		Params []string
	} `json:"ge_c_wrappers_9.1"`
}

// Function is a C prototype.
type Function struct {
	Return string
	Params []Variable
}

// Variable is a parameter or a field. A parameter without a name has it inside its type.
type Variable struct {
	Name   string
	Type   string
	Offset int
}

// Struct is a C struct or union. The table gives no fields for those that have anonymous members.
type Struct struct {
	Size   int
	Fields []Variable
}

// Read reads the table from a file.
func Read(path string) (*ABI, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	abi := new(ABI)
	if err := json.Unmarshal(text, abi); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return abi, nil
}

// Function returns the prototype of a function of AscendCL or of GE's C wrappers.
func (a *ABI) Function(name string) (Function, bool) {
	wrapper, ok := a.Wrappers[name]
	if !ok {
		f, ok := a.Functions[name]
		return f, ok
	}
	f := Function{Return: wrapper.Return}
	for _, ctype := range wrapper.Params {
		f.Params = append(f.Params, Variable{Type: ctype})
	}
	return f, true
}

// Value returns the value of an enumerator, an error code or a numeric constant.
func (a *ABI) Value(name string) (int64, bool) {
	for _, enum := range a.Enums {
		if value, ok := enum[name]; ok {
			return value, true
		}
	}
	if value, ok := a.Constants[name].(float64); ok {
		return int64(value), true
	}
	value, ok := a.ErrorCodes[name]
	return value, ok
}

// Pointer is what Resolve returns for every pointer.
const Pointer = "void*"

// Resolve returns what a type is to the calling convention: Pointer, void, float, char, a fixed-width integer
// type, or the name of a struct.
func (a *ABI) Resolve(ctype string) string {
	ctype = Unqualified(ctype)
	switch {
	case strings.ContainsAny(ctype, "*[") || IsCallback(ctype):
		return Pointer
	case a.Enums[ctype] != nil || ctype == "int":
		return "int32_t"
	case ctype == "size_t":
		return "uint64_t"
	case ctype == "graphStatus":
		return "uint32_t"
	case ctype == "char_t":
		return "char"
	case a.Typedefs[ctype] != "" && !strings.HasPrefix(a.Typedefs[ctype], "struct "):
		return a.Resolve(a.Typedefs[ctype])
	}
	return ctype
}

// Unqualified returns a type without its consts.
func Unqualified(ctype string) string {
	return strings.TrimSpace(strings.ReplaceAll(ctype, "const", ""))
}

// IsCallback reports whether a type's name is that of a function pointer. The table has no prototypes for those.
func IsCallback(name string) bool {
	for _, suffix := range []string{"Func", "Callback", "CallBack", "Deallocator"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return false
}
