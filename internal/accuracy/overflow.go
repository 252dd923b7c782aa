package accuracy

import (
	"cmp"
	"math"
	"slices"

	"github.com/belay/belay/internal/ir"
)

// Overflow is a place where finite values pass the range of the chip's type.
type Overflow struct {
	Node
	Tensor    string `json:"tensor"`  // empty for a step inside the node
	Operand   bool   `json:"operand"` // the tensor is float32, and overflows as the node takes it
	Elements  int    `json:"elements"`
	Magnitude Number `json:"magnitude"` // the largest in the reference
	Harmless  bool   `json:"harmless"`  // it is a mask, and what follows from it is right on these samples

	when      int
	inherited bool // it does not happen on exact operands
}

// overflows lists the nodes that overflow before any of their operands has, in the order that they do. After the
// first, it leaves out those that do so only because their operands are wrong.
//
// Nearly every transformer has a mask, which must not hide the overflow that matters. So a harmless one comes last,
// and is left out if it is float32's very limit, for which the compiler puts float16's.
func (net *network) overflows() []Overflow {
	all, harmless := []Overflow{}, net.harmlessMasks()
	add := func(r *row, node ir.Origin, e event, operand bool) {
		magnitude := r.total.want.magnitude()
		if e.elements > 0 && (!harmless[r] || magnitude < math.MaxFloat32) {
			inherited := !operand && !r.inner && r.own.elements > 0 && r.own.lost() == 0
			all = append(all, Overflow{
				nodeOf(node), r.label(), operand, e.elements, Number(magnitude), harmless[r], e.when, inherited,
			})
		}
	}
	for _, r := range net.rows {
		earlier := func(x *row) bool {
			return (x.result.before(r.result) || x.operand.before(r.result)) && (harmless[r] || !harmless[x])
		}
		if !slices.ContainsFunc(r.operands, earlier) {
			add(r, r.origin, r.result, false)
		}
		add(r, r.narrower, r.operand, true)
	}
	slices.SortStableFunc(all, func(a, b Overflow) int { return cmp.Compare(a.rank(), b.rank()) })
	if len(all) > 1 {
		all = append(all[:1], slices.DeleteFunc(all[1:], func(o Overflow) bool { return o.inherited })...)
	}
	return firstOfEach(all, func(o Overflow) Node { return o.Node })
}

func (e event) before(other event) bool { return e.elements > 0 && e.when < other.when }

func (o Overflow) rank() int {
	if o.Harmless {
		return math.MaxInt
	}
	return o.when
}

// harmlessMasks returns the tensors that hold a mask, and whose readers, such as a Softmax, get it right.
func (net *network) harmlessMasks() map[*row]bool {
	const noticeable, jump = 0.01, 10
	harmless, rightNodes := map[*row]bool{}, map[ir.Origin]bool{}
	for _, r := range slices.Backward(net.rows) {
		if r.inner {
			harmless[r] = r.losesOnlyMasks() && rightNodes[r.origin]
			continue
		}
		e := r.total.RMSError()
		right := harmless[r] || r.total.forgiven == 0 && (e < noticeable || e <= jump*r.inherited())
		rightNodes[r.origin] = right
		for _, x := range r.operands {
			if soFar, seen := harmless[x]; x.losesOnlyMasks() {
				harmless[x] = right && (soFar || !seen)
			}
		}
	}
	return harmless
}

func (r *row) losesOnlyMasks() bool {
	return r.total.forgiven > 0 && r.total.lost() <= r.total.forgiven
}
