package passes

import (
	"encoding/binary"
	"slices"

	"github.com/belay/belay/internal/ir"
)

// comparedBytes is the size up to which constants are equal by their contents. Larger ones are weights, and
// equal only if they are one tensor: comparing them would read the whole model from disk.
const comparedBytes = 4 << 10

// numbering gives equal operands equal numbers. A key is a value, a tensor, or a small tensor's contents.
type numbering map[any]uint64

func (ids numbering) of(v *ir.Value) uint64 {
	if v == nil {
		return 0
	}
	var key any = v
	if v.Const != nil {
		key = v.Const
	}
	id, ok := ids[key]
	if ok {
		return id
	}
	id = uint64(len(ids) + 1)
	if v.Const != nil && v.Const.Strings() == nil && len(v.Const.Bytes()) <= comparedBytes {
		contents := v.Const.String() + string(v.Const.Bytes())
		if earlier, ok := ids[contents]; ok {
			id = earlier
		}
		ids[contents] = id
	}
	ids[key] = id
	return id
}

// signature returns a text that two nodes share only if they give the same results.
func (ids numbering) signature(op ir.Op, in []*ir.Value) string {
	text := append([]byte(ir.Describe(op)), 0)
	for _, v := range in {
		text = binary.AppendUvarint(text, ids.of(v))
	}
	return string(text)
}

// mergeCommon replaces each node by an earlier one that gives the same results, here or in an enclosing graph.
func mergeCommon(g *ir.Graph, _ ir.Folder) (*ir.Graph, error) {
	ids, earlier := make(numbering, len(g.Nodes)), make(map[string][]*ir.Value, len(g.Nodes))
	return ir.Rewrite(g, func(b *ir.Builder, s *ir.Site) []*ir.Value {
		if _, impure := s.Op.(ir.Impure); impure || len(s.Bodies) > 0 {
			return nil
		}
		signature := ids.signature(s.Op, s.In)
		if results := earlier[signature]; len(results) > 0 && b.Sees(results[0]) {
			return results
		}
		results := s.Copy(b)
		earlier[signature] = slices.Clone(results)
		return results
	})
}
