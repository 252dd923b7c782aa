package aclabi

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// MatchFunction returns an error unless Go parameters and results stand for those of the named function.
func (a *ABI) MatchFunction(name string, params, results []reflect.Type) error {
	f, ok := a.Function(name)
	if !ok {
		return fmt.Errorf("%s is not published", name)
	}
	if last := len(f.Params) - 1; last >= 0 && f.Params[last].Type == "..." {
		f.Params = f.Params[:last] // a callee may ignore the rest
	}
	if len(params) != len(f.Params) || (len(results) == 0) != (f.Return == "void") || len(results) > 1 {
		return fmt.Errorf("%s is %v, not %v returning %v", name, f, params, results)
	}
	for i, param := range params {
		if !a.Matches(f.Params[i].Type, param) {
			return fmt.Errorf("parameter %d of %s is %s, not %v", i, name, f.Params[i].Type, param)
		}
	}
	if len(results) == 1 && !a.Matches(f.Return, results[0]) {
		return fmt.Errorf("%s returns %s, not %v", name, f.Return, results[0])
	}
	return nil
}

// Matches reports whether a Go type stands for a C type: in width and sign, in what it points to, and in the
// name, offset and type of each field. Any pointer may be a uintptr or an unsafe.Pointer.
func (a *ABI) Matches(ctype string, t reflect.Type) bool {
	ctype = Unqualified(ctype)
	if element, rest, ok := strings.Cut(ctype, "["); ok {
		length, rest, _ := strings.Cut(rest, "]")
		return t.Kind() == reflect.Array && length == strconv.Itoa(t.Len()) && a.Matches(element+rest, t.Elem())
	}
	target, isPointer := strings.CutSuffix(ctype, "*")
	resolved := a.Resolve(ctype)
	switch t.Kind() {
	case reflect.Uintptr, reflect.UnsafePointer:
		return resolved == Pointer
	case reflect.String:
		return isPointer && a.Resolve(target) == "char"
	case reflect.Pointer:
		return isPointer && a.Matches(target, t.Elem())
	case reflect.Struct:
		return a.matchesStruct(a.Structs[resolved], t)
	case reflect.Float32:
		return resolved == "float"
	default:
		return resolved == t.Kind().String()+"_t" || resolved == "char" && t.Kind() == reflect.Uint8
	}
}

func (a *ABI) matchesStruct(s Struct, t reflect.Type) bool {
	if s.Size != int(t.Size()) || len(s.Fields) != t.NumField() {
		return false
	}
	for i, want := range s.Fields {
		got := t.Field(i)
		if got.Name != want.Name || int(got.Offset) != want.Offset || !a.Matches(want.Type, got.Type) {
			return false
		}
	}
	return true
}
