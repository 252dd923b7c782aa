package plain

import (
	"cmp"
	"slices"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// elements returns the elements of x cast to a type, as the Go type T. It may share them.
func elements[T tensor.Element](e Evaluator, x *tensor.Tensor, as tensor.DType) []T {
	if from := x.DType(); from == tensor.Complex64 || from == tensor.Complex128 {
		ir.Abort(fault.Unsupported("%v elements can be moved, but not computed with", from))
	} else if from != as {
		cast := e.newTensor(as, x.Len())
		newConverter(from, ops.Cast{To: as}, false)(cast.Bytes(), x.Bytes())
		x = cast
	}
	return tensor.Data[T](x)
}

func (e Evaluator) nonZero(x *tensor.Tensor) *tensor.Tensor {
	var marks []uint8
	if isText(x) {
		for _, word := range x.Strings() {
			marks = append(marks, uint8(min(len(word), 1)))
		}
	} else {
		marks = elements[uint8](e, x, tensor.Bool)
	}
	found := 0
	for _, mark := range marks {
		found += int(min(mark, 1))
	}
	shape := x.Shape()
	result := e.newTensor(tensor.Int64, len(shape), found)
	positions, column := tensor.Data[int64](result), 0
	for i, mark := range marks {
		if mark != 0 {
			for axis, size := range slices.Backward(shape) {
				positions[axis*found+column], i = int64(i%size), i/size
			}
			column++
		}
	}
	return result
}

func orderKeys[T number](e Evaluator, x *tensor.Tensor) []uint64 {
	keys, key := tensor.Data[uint64](e.newTensor(tensor.Uint64, x.Len())), orderKey[T]()
	for i, element := range elements[T](e, x, dtypeOf[T]()) {
		keys[i] = key(element)
	}
	return keys
}

func (e Evaluator) unique(op ops.Unique, x *tensor.Tensor) []*tensor.Tensor {
	outer, size, inner := step.Around(x.Shape(), op.Axis.In(len(x.Shape())))
	keys := byWork(x.DType(), orderKeys[float32], orderKeys[float64], orderKeys[int64], orderKeys[uint64])(e, x)
	compare := func(i, j int64) (order int) {
		for o := 0; o < outer && inner > 0 && order == 0; o++ {
			order = slices.Compare(keys[(o*size+int(i))*inner:][:inner], keys[(o*size+int(j))*inner:][:inner])
		}
		return order
	}
	inverse, order := e.newTensor(tensor.Int64, size), tensor.Data[int64](e.newTensor(tensor.Int64, size))
	for i := range order {
		order[i] = int64(i)
	}
	slices.SortFunc(order, func(i, j int64) int { return cmp.Or(compare(i, j), cmp.Compare(i, j)) })

	var groups [][]int64 // the positions of equal slices, in ascending order
	for start, end := 0, 1; end <= size; end++ {
		if end == size || compare(order[start], order[end]) != 0 {
			groups, start = append(groups, order[start:end]), end
		}
	}
	if !op.Sorted {
		slices.SortFunc(groups, func(g, h []int64) int { return cmp.Compare(g[0], h[0]) })
	}
	firsts, counts := e.newTensor(tensor.Int64, len(groups)), e.newTensor(tensor.Int64, len(groups))
	for g, group := range groups {
		tensor.Data[int64](firsts)[g], tensor.Data[int64](counts)[g] = group[0], int64(len(group))
		for _, i := range group {
			tensor.Data[int64](inverse)[i] = int64(g)
		}
	}
	return []*tensor.Tensor{e.apply(ops.Gather{Axis: op.Axis}, x, firsts), firsts, inverse, counts}
}

// A box has its corners in ascending order.
type box struct{ low, high [2]float32 }

func newBox(c []float32, centred bool) (b box) {
	for axis := range 2 {
		from, to := c[axis], c[2+axis]
		if centred {
			half := float32(to / 2)
			from, to = from-half, from+half
		}
		b.low[axis], b.high[axis] = min(from, to), max(from, to)
	}
	return b
}

func (b *box) area() float32 { return float32((b.high[0] - b.low[0]) * (b.high[1] - b.low[1])) }

// overlaps reports whether the boxes' intersection over their union exceeds the threshold.
func (b *box) overlaps(c *box, threshold float32) bool {
	if b.low[0] >= c.high[0] || c.low[0] >= b.high[0] || b.low[1] >= c.high[1] || c.low[1] >= b.high[1] {
		return false
	}
	var common box
	for axis := range 2 {
		common.low[axis], common.high[axis] = max(b.low[axis], c.low[axis]), min(b.high[axis], c.high[axis])
	}
	return common.area()/(b.area()+c.area()-common.area()) > threshold
}

// A suppressor selects boxes for one class at a time.
type suppressor struct {
	Evaluator
	centred        bool
	limit          int
	overlap, least float32
	hasLeast       bool
	candidates     []ranked
	selected       []box
}

func (e Evaluator) suppress(op ops.NonMaxSuppression, in []*tensor.Tensor) *tensor.Tensor {
	in = append(slices.Clip(in), nil, nil, nil)
	s := suppressor{Evaluator: e, centred: op.Centered, hasLeast: in[4] != nil}
	if in[2] != nil {
		s.limit = int(in[2].Int(0))
	}
	if in[3] != nil {
		s.overlap = float32(in[3].Float(0))
		ir.Require(0 <= s.overlap && s.overlap <= 1, "the overlap threshold is %g, want 0 to 1", s.overlap)
	}
	if s.hasLeast {
		s.least = float32(in[4].Float(0))
	}
	boxes, scores := elements[float32](e, in[0], tensor.Float32), elements[float32](e, in[1], tensor.Float32)
	classes, count := in[1].Shape()[1], in[1].Shape()[2]
	var rows []int64
	for i := 0; i*count < len(scores) && s.limit > 0; i++ {
		image := i / classes
		for _, r := range s.choose(boxes[image*count*4:], scores[i*count:][:count]) {
			rows = append(rows, int64(image), int64(i%classes), int64(r.index))
		}
	}
	return tensor.Of(rows, len(rows)/3, 3)
}

// choose returns the selected boxes, by falling score. They are valid until the next call.
func (s *suppressor) choose(boxes, scores []float32) []ranked {
	key := orderKey[float32]()
	s.candidates, s.selected = s.candidates[:0], s.selected[:0]
	for i, score := range scores {
		if score > s.least || !s.hasLeast {
			s.candidates = append(s.candidates, ranked{^key(score), i})
		}
	}
	// The limit is often reached early, so the candidates are sorted a batch at a time.
	sorted := 0
	for i := 0; i < len(s.candidates) && len(s.selected) < s.limit; i++ {
		if i == sorted {
			rest := s.candidates[i:]
			batch := min(len(rest), max(i, 2*min(s.limit, len(rest))))
			keepFirst(rest, batch)
			slices.SortFunc(rest[:batch], compareRanked)
			sorted += batch
		}
		if i%1024 == 0 {
			check(s.Err())
		}
		if b := newBox(boxes[4*s.candidates[i].index:], s.centred); !s.suppressed(&b) {
			s.candidates[len(s.selected)] = s.candidates[i]
			s.selected = append(s.selected, b)
		}
	}
	return s.candidates[:len(s.selected)]
}

func (s *suppressor) suppressed(b *box) bool {
	for i := range s.selected {
		if b.overlaps(&s.selected[i], s.overlap) {
			return true
		}
	}
	return false
}
