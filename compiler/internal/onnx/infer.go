package onnx

import (
	"errors"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/onnxpb"
)

// Inference is what can be known of a main graph that may have faults.
type Inference struct {
	Values   map[string]*ir.Value        // by name
	Failures map[*onnxpb.NodeProto]error // of the nodes that could not be imported
}

// Infer imports each node of the main graph, needed or not, and goes on past those that fail. The results of
// such a node have their declared types; where there are none, the nodes that read them are passed over.
func Infer(file *File, options Options) (*Inference, error) {
	im := newImporter(file, options.Limits)
	main, opsets := file.Model.GetGraph(), modelOpsets(file.Model)
	inputs, err := settleInputs(file, options.InputShapes)
	if err != nil {
		return nil, err
	}
	if err := im.survey(nil, opsets); err != nil {
		return nil, err
	}
	declared := map[string]*onnxpb.TypeProto{}
	for _, info := range slices.Concat(main.GetValueInfo(), main.GetOutput()) {
		declared[info.GetName()] = info.GetType()
	}
	s := (&scope{importer: im, frame: &frame{opsets: opsets}}).enter(main)
	inference := &Inference{s.values, map[*onnxpb.NodeProto]error{}}
	unknown := func(name string) bool {
		_, stored := s.initializers[name]
		return name != "" && !stored && s.values[name] == nil
	}
	_, err = ir.Build(func(b *ir.Builder) {
		b.Fold = options.Fold
		for _, in := range inputs {
			s.values[in.Name] = b.Input(in.Name, in.Type)
		}
		for _, n := range main.GetNode() {
			if !slices.ContainsFunc(n.GetInput(), unknown) {
				if err := s.attempt(b, n); err != nil {
					inference.Failures[n] = err
				}
			}
			for _, name := range n.GetOutput() {
				if !unknown(name) {
					continue
				}
				if t, err := declaredType(declared[name], nil); err == nil {
					s.values[name] = b.Input(name, t)
				}
			}
		}
	})
	return inference, err
}

// attempt imports one node. Its error does not repeat the node's name.
func (s *scope) attempt(b *ir.Builder, n *onnxpb.NodeProto) error {
	alone := []*onnxpb.NodeProto{n}
	if err := s.survey(alone, s.opsets); err != nil {
		return err
	}
	err := ir.Try(func() { s.run(b, alone) })
	b.Origin = ir.Origin{}
	if tied, ok := errors.AsType[*ir.NodeError](err); ok {
		return tied.Err
	}
	return err
}
