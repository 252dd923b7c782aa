// Command genproto compiles every .proto file under a folder to Go, in place.
//
// Files are known to protobuf's registry, and import each other, as
// "belay/PATH", so that their names cannot clash with another library's.
package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

const prefix = "belay/"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: genproto ROOT")
	}
	root := os.Args[1]
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".proto") {
			return err
		}
		return generate(root, prefix+path)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// generate writes the Go file for the .proto file of the given registry name.
func generate(root, name string) error {
	onDisk := func(name string) string { return filepath.Join(root, strings.TrimPrefix(name, prefix)) }
	compiler := protocompile.Compiler{
		SourceInfoMode: protocompile.SourceInfoStandard,
		Resolver: &protocompile.SourceResolver{
			Accessor: func(name string) (io.ReadCloser, error) { return os.Open(onDisk(name)) },
		},
	}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return err
	}
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{name},
		Parameter: proto.String("paths=source_relative")}
	addWithImports(request, files[0], map[string]bool{})
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return err
	}
	gengo.GenerateFile(plugin, plugin.FilesByPath[name])
	response := plugin.Response()
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	out := response.GetFile()[0]
	return os.WriteFile(onDisk(out.GetName()), []byte(out.GetContent()), 0o644)
}

// addWithImports lists f in the request, after all that it imports.
func addWithImports(request *pluginpb.CodeGeneratorRequest, f protoreflect.FileDescriptor, seen map[string]bool) {
	if seen[f.Path()] {
		return
	}
	seen[f.Path()] = true
	for i := range f.Imports().Len() {
		addWithImports(request, f.Imports().Get(i).FileDescriptor, seen)
	}
	request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(f))
}
