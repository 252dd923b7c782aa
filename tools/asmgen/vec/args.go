package vec

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
)

// Arg loads an integer or pointer parameter, or the address of a slice's first element.
// "p.k" is the field k of the struct that the parameter p points to.
func (f *Fn) Arg(name string) R {
	if param, field, ok := strings.Cut(name, "."); ok {
		return f.LoadInt(f.Arg(param).At(f.Offset(param, field)))
	}
	c := f.code.Signature.Params().Lookup(name)
	if _, isSlice := f.param(name).Underlying().(*types.Slice); isSlice {
		c = c.Base()
	}
	return f.frame(resolve(c))
}

// Len loads the length of a slice parameter.
func (f *Fn) Len(name string) R {
	return f.frame(resolve(f.code.Signature.Params().Lookup(name).Len()))
}

// Offset is the place of a field in the struct that the parameter points to.
func (f *Fn) Offset(param, field string) int {
	s := f.param(param).Underlying().(*types.Pointer).Elem().Underlying().(*types.Struct)
	var fields []*types.Var
	for v := range s.Fields() {
		if fields = append(fields, v); v.Name() == field {
			return int(gotypes.Sizes.Offsetsof(fields)[len(fields)-1])
		}
	}
	panic(fmt.Sprintf("%s has no field %s", param, field))
}

func (f *Fn) param(name string) types.Type {
	for v := range f.params.Variables() {
		if v.Name() == name {
			return v.Type()
		}
	}
	panic(fmt.Sprintf("%s has no parameter %s", f.code.Name, name))
}

func resolve(c gotypes.Component) operand.Mem { return must(c.Resolve()).Addr }

// signature type-checks a parameter list against the file's types.
func (file *File) signature(params string) *types.Signature {
	source := fmt.Sprintf("package kernel\nimport \"unsafe\"\nvar _ unsafe.Pointer\n%s\nfunc f(%s) {}", file.types, params)
	fset := token.NewFileSet()
	syntax := must(parser.ParseFile(fset, "", source, 0))
	pkg := must((&types.Config{Importer: onlyUnsafe{}}).Check("kernel", fset, []*ast.File{syntax}, nil))
	return pkg.Scope().Lookup("f").Type().(*types.Signature)
}

type onlyUnsafe struct{}

func (onlyUnsafe) Import(string) (*types.Package, error) { return types.Unsafe, nil }

// must panics on an error, which can only be a mistake in a kernel's definition.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
