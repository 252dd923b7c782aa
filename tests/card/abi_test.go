package card

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/aclabi/abitest"
)

func TestTheLibraryExportsEveryPublishedFunction(t *testing.T) {
	abi := abitest.Load(t)
	library, err := elf.Open(filepath.Join(newToolkit(t, "Ascend310P3"), "runtime", "lib64", "stub", "libascendcl.so"))
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	exported := map[string]bool{}
	for _, s := range symbols {
		exported[s.Name] = s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC
	}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(abi.Functions)), maps.Keys(abi.Wrappers)) {
		if !exported[name] {
			t.Errorf("%s is not exported", name)
		}
	}
}

// The C compiler is the judge of what the header means.
func TestTheHeaderHasThePublishedNumbersLayoutsAndPrototypes(t *testing.T) {
	abi := abitest.Load(t)
	var source strings.Builder
	source.WriteString("#include <acl/acl.h>\n")
	assert := func(format string, args ...any) {
		fmt.Fprintf(&source, "_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, args...))
	}
	for _, numbers := range append(slices.Collect(maps.Values(abi.Enums)), abi.ErrorCodes) {
		for name, value := range numbers {
			assert("%s == %d", name, value)
		}
	}
	for name, s := range abi.Structs {
		assert("sizeof(%s) == %d", name, s.Size)
		for _, field := range s.Fields {
			assert("offsetof(%s, %s) == %d", name, field.Name, field.Offset)
		}
	}
	for name, f := range abi.Functions {
		params := []string{"void"}
		for i, param := range f.Params {
			params = append(params[:i], param.Type)
		}
		assert("__builtin_types_compatible_p(__typeof__(%s), %s(%s))", name, f.Return, strings.Join(params, ", "))
	}
	path := filepath.Join(t.TempDir(), "facts.c")
	if err := os.WriteFile(path, []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	cann := newToolkit(t, "Ascend310P3")
	run(t, cann, "gcc", "-fsyntax-only", "-Wall", "-Werror", "-I", filepath.Join(cann, "runtime", "include"), path)
}
