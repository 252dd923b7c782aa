package passes

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// comparedBytes is the size up to which constants are equal by their contents. Larger ones are weights, and
// equal only if they are one tensor: comparing them would read the whole model from disk.
const comparedBytes = 4 << 10

// numbering gives equal operands equal numbers.
type numbering struct {
	numbers map[any]uint64            // by value, or by tensor
	small   map[uint64]*tensor.Tensor // the first of each content, by its hash
	hash    maphash.Hash
}

func (ids *numbering) of(v *ir.Value) uint64 {
	if v == nil {
		return 0
	}
	var key any = v
	if v.Const != nil {
		key = ids.first(v.Const)
	}
	id, ok := ids.numbers[key]
	if !ok {
		id = uint64(len(ids.numbers) + 1)
		ids.numbers[key] = id
	}
	return id
}

// first returns the earliest tensor that counts as equal to t.
func (ids *numbering) first(t *tensor.Tensor) *tensor.Tensor {
	if t.Strings() != nil || len(t.Bytes()) > comparedBytes {
		return t
	}
	ids.hash.Reset()
	maphash.WriteComparable(&ids.hash, t.DType())
	for _, size := range t.Shape() {
		maphash.WriteComparable(&ids.hash, size)
	}
	_, _ = ids.hash.Write(t.Bytes()) // it never fails
	sum := ids.hash.Sum64()
	if earlier := ids.small[sum]; earlier != nil && earlier.Equal(t) {
		return earlier
	}
	ids.small[sum] = t
	return t
}

// signature returns a text that two nodes share only if they give the same results.
func (ids *numbering) signature(op ir.Op, in []*ir.Value) string {
	text := append([]byte(ir.Describe(op)), 0)
	for _, v := range in {
		text = binary.AppendUvarint(text, ids.of(v))
	}
	return string(text)
}

// mergeCommon replaces each node by an earlier one that gives the same results, here or in an enclosing graph.
func mergeCommon(g *ir.Graph, _ ir.Folder) (*ir.Graph, error) {
	ids := &numbering{numbers: make(map[any]uint64, 2*len(g.Nodes)), small: map[uint64]*tensor.Tensor{}}
	earlier := make(map[string][]*ir.Value, len(g.Nodes))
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
