package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/aclabi"
)

const opening = `//
// The declarations of AscendCL, for building an application against belay's stand-in.
// This is not Huawei's header: it holds the published names, numbers, layouts and prototypes, and no more.
#ifndef BELAY_ACL_H
#define BELAY_ACL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ACL_FUNC_VISIBILITY
#define ACL_APP_LOG(level, ...) aclAppLog(level, __func__, __FILE__, __LINE__, __VA_ARGS__)
#define BELAY_SIMULATED_ACL 1
`

const closing = `
// What only the stand-in has.

// Makes the nth call from now of a function fail, or every call if nth is 0, or none if it is negative.
// The name "*" counts the calls of all functions together.
aclError belaySimFail(const char* function, int64_t nth);
// Returns the name of the function that belaySimFail last made fail, or NULL.
const char* belaySimFailed(void);
// Returns the number of objects and allocations that have not been released.
size_t belaySimLeaks(void);

#ifdef __cplusplus
}
#endif

#endif
`

type headerWriter struct {
	bytes.Buffer
	abi     *aclabi.ABI
	defined map[string]bool
}

func header(abi *aclabi.ABI) []byte {
	w := &headerWriter{abi: abi, defined: map[string]bool{}}
	w.WriteString(notice + opening)
	for _, section := range []func(){w.constants, w.typedefs, w.enums, w.structs, w.functions} {
		w.WriteString("\n")
		section()
	}
	w.WriteString(closing)
	return w.Bytes()
}

func (w *headerWriter) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func byValue(m map[string]int64) []string {
	return slices.SortedStableFunc(slices.Values(names(m)), func(a, b string) int { return cmp.Compare(m[a], m[b]) })
}

func (w *headerWriter) constants() {
	for _, name := range names(w.abi.Constants) {
		if value, ok := w.abi.Value(name); ok {
			w.line("#define %s (%d)", name, value)
		} else {
			w.line("#define %s %q", name, w.abi.Constants[name])
		}
	}
	for _, name := range byValue(w.abi.ErrorCodes) {
		w.line("#define %s %d", name, w.abi.ErrorCodes[name])
	}
}

func (w *headerWriter) typedefs() {
	for _, name := range names(w.abi.Typedefs) {
		w.line("typedef %s %s;", w.abi.Typedefs[name], name)
	}
	callbacks := map[string]bool{}
	for _, f := range w.abi.Functions {
		for _, param := range f.Params {
			if name := baseType(param.Type); aclabi.IsCallback(name) {
				callbacks[name] = true
			}
		}
	}
	for _, name := range names(callbacks) {
		w.line("typedef void (*%s)(void*);", name)
	}
}

func (w *headerWriter) enums() {
	for _, name := range names(w.abi.Enums) {
		w.line("typedef enum %s {", name)
		for _, member := range byValue(w.abi.Enums[name]) {
			w.line("    %s = %d,", member, w.abi.Enums[name][member])
		}
		w.line("} %s;", name)
	}
}

func (w *headerWriter) structs() {
	for _, name := range names(w.abi.Structs) {
		w.define(name)
	}
}

// define writes a struct, after those that it uses.
func (w *headerWriter) define(name string) {
	s, ok := w.abi.Structs[name]
	if !ok || w.defined[name] {
		return
	}
	w.defined[name] = true
	for _, field := range s.Fields {
		w.define(baseType(field.Type))
	}
	keyword := "struct"
	if len(s.Fields) > 1 && s.Fields[1].Offset == 0 {
		keyword = "union"
	}
	w.line("typedef %s %s {", keyword, name)
	for _, field := range s.Fields {
		if strings.HasSuffix(field.Type, "[0]") {
			w.line("    __extension__ %s;", declaration(field))
		} else {
			w.line("    %s;", declaration(field))
		}
	}
	switch {
	case len(s.Fields) > 0:
	case s.Size%8 == 0:
		w.line("    uint64_t opaque[%d];", s.Size/8)
	default:
		w.line("    uint32_t opaque[%d];", s.Size/4)
	}
	w.line("} %s;", name)
}

func (w *headerWriter) functions() {
	for _, name := range names(w.abi.Functions) {
		f := w.abi.Functions[name]
		params := []string{"void"}
		for i, param := range f.Params {
			params = append(params[:i], declaration(param))
		}
		w.line("%s %s(%s);", f.Return, name, strings.Join(params, ", "))
	}
}

func baseType(ctype string) string {
	base, _, _ := strings.Cut(aclabi.Unqualified(ctype), "[")
	return strings.TrimRight(base, "* ")
}

func declaration(v aclabi.Variable) string {
	if v.Name == "" {
		return v.Type
	}
	if element, sizes, ok := strings.Cut(v.Type, "["); ok {
		return element + " " + v.Name + "[" + sizes
	}
	return v.Type + " " + v.Name
}
