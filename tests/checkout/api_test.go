package checkout

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/belay/belay/internal/promise"
)

func TestTheAPIKeepsItsPromises(t *testing.T) {
	exports, public := map[string]string{}, []string{}
	for _, line := range goList(t, "-export", "-deps", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", "./...") {
		fields := strings.SplitN(line, " ", 3)
		exports[fields[1]] = fields[2]
		path, ours := relative(fields[1])
		if ours && fields[0] != "main" && !strings.Contains(path, "internal/") && folderOf(path) != "tests" {
			public = append(public, fields[1])
		}
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})
	var offered []string
	for _, path := range public {
		p, err := imports.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				offered = append(offered, describe(p.Scope().Lookup(name))...)
			}
		}
	}
	promise.Keep(t, "testdata/api.txt", offered, *update)
}

// describe returns a line for an object, and one for each of its exported fields and methods.
func describe(object types.Object) []string {
	name := object.Pkg().Name() + "." + object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %v", name, typeText(object.Type()), object.Val())}
	case *types.TypeName:
		return describeType(name, object.Type())
	}
	return []string{name + " " + typeText(object.Type())}
}

func describeType(name string, t types.Type) []string {
	lines := []string{name + " type " + typeText(t.Underlying())}
	if fields, ok := t.Underlying().(*types.Struct); ok {
		lines[0] = name + " type struct"
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" field "+typeText(field.Type()))
			}
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, name+"."+method.Obj().Name()+" "+typeText(method.Type()))
		}
	}
	return lines
}

// typeText leaves out the names of parameters, which are no promise.
func typeText(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) (texts []string) {
		for v := range tuple.Variables() {
			texts = append(texts, typeText(v.Type()))
		}
		return texts
	}
	parameters := list(signature.Params())
	if signature.Variadic() {
		parameters[len(parameters)-1] = "..." + strings.TrimPrefix(parameters[len(parameters)-1], "[]")
	}
	return fmt.Sprintf("func(%s) (%s)", strings.Join(parameters, ", "), strings.Join(list(signature.Results()), ", "))
}
