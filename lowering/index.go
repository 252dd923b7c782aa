package lowering

import (
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

// gatherND gives each index its own position on the batch axes, which GatherNd does not have.
func (e emitter) gatherND(op ops.GatherND, x, at *ir.Value) *ir.Value {
	if op.BatchDims > 0 {
		requireRanked(at)
		column := e.join(e.sizes(at, lists.Range(0, at.Rank()-1)...), ir.Ints(1))
		var columns []*ir.Value
		for axis := range op.BatchDims {
			columns = append(columns, e.positions(at, axis, column))
		}
		at = e.add(ops.Concat{Axis: -1}, append(columns, e.cast(at, tensor.Int64))...)
	}
	return e.ge("GatherNd", ge.Attrs{"negative_index_support": true}, x, at)
}

// positions returns a tensor of the given shape that counts along one of x's axes.
func (e emitter) positions(x *ir.Value, axis int, shape *ir.Value) *ir.Value {
	return e.add(ops.Expand{}, e.along(e.upTo(e.size(x, axis)), axis, x.Rank()), shape)
}

var scatterReductions = map[ops.Binary]string{"": "none", ops.Add: "add", ops.Mul: "mul"}

// scatterElements spells out each update's coordinates for the reductions that only ScatterNd has.
func (e emitter) scatterElements(op ops.ScatterElements, x, at, updates *ir.Value) *ir.Value {
	if reduction, ok := scatterReductions[op.Combine]; ok {
		attrs := ge.Attrs{"axis": int(op.Axis.Of(x.Type)), "reduction": reduction}
		return e.ge("ScatterElements", attrs, x, at, updates)
	}
	requireRanked(at)
	columns := make([]*ir.Value, at.Rank())
	for axis := range columns {
		if columns[axis] = e.cast(at, tensor.Int64); axis != op.Axis.In(at.Rank()) {
			columns[axis] = e.positions(at, axis, e.shape(at))
		}
		columns[axis] = e.add(ops.Unsqueeze{}, columns[axis], ir.Ints(at.Rank()))
	}
	return e.add(ops.ScatterND{Combine: op.Combine}, x, e.add(ops.Concat{Axis: -1}, columns...), updates)
}

var scatters = map[ops.Binary]string{
	"": "ScatterNdUpdate", ops.Add: "ScatterNdAdd", ops.Max: "ScatterNdMax", ops.Min: "ScatterNdMin",
}

func (e emitter) scatterND(op ops.ScatterND, x, at, updates *ir.Value) *ir.Value {
	depth, known := at.Dim(-1).Int()
	if !known {
		decline(fixShapes, "the number of coordinates in an index is not known until it runs")
	}
	at = e.fromStart(e.cast(at, tensor.Int64), e.sizes(x, lists.Range(0, depth)...))
	if operator, ok := scatters[op.Combine]; ok {
		return e.scatterInto(operator, x, at, updates)
	}
	// Only ScatterElements multiplies. It is given x as a matrix, with a row for each slice.
	requireRanked(x)
	leading := e.sizes(x, lists.Range(0, depth)...)
	product := func(v *ir.Value) *ir.Value {
		return e.add(ops.Reduce{Kind: ops.ReduceProd, KeepDims: true}, v, ir.Ints(0))
	}
	rows, width := product(leading), product(e.sizes(x, lists.Range(depth, x.Rank())...))
	numbered := e.reshapeTo(e.upTo(e.scalar(rows)), leading)
	row := e.reshape(e.add(ops.GatherND{}, numbered, at), -1, 1)
	updates = e.reshapeTo(updates, e.sizes(row, 0), width)
	y := e.add(ops.ScatterElements{Combine: op.Combine},
		e.reshapeTo(x, rows, width), e.add(ops.Expand{}, row, e.shape(updates)), updates)
	return e.reshapeTo(y, e.shape(x))
}

// scatterInto applies one of the operators that write in place to a copy of x.
func (e emitter) scatterInto(operator string, x, at, updates *ir.Value) *ir.Value {
	return e.ge(operator, nil, e.ge("TensorMove", nil, x), at, updates)
}

// fromStart makes indices that count from the end count from the start. Those out of range stay so.
func (e emitter) fromStart(at, sizes *ir.Value) *ir.Value {
	shifted := e.add(ops.Add, at, sizes)
	fromEnd := e.add(ops.And, e.add(ops.Less, at, ir.Int(0)), e.add(ops.LessEqual, ir.Int(0), shifted))
	return e.add(ops.Where{}, fromEnd, shifted, at)
}
