package onnxpb

import "iter"

// Subgraphs yields the graphs among a node's attributes, each with its attribute's name.
func (x *NodeProto) Subgraphs() iter.Seq2[string, *GraphProto] {
	return func(yield func(string, *GraphProto) bool) {
		for _, a := range x.GetAttribute() {
			if a.GetG() != nil && !yield(a.GetName(), a.GetG()) {
				return
			}
			for _, g := range a.GetGraphs() {
				if !yield(a.GetName(), g) {
					return
				}
			}
		}
	}
}
