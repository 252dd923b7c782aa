package ge

import (
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

func matrices() table {
	return table{
		"MatMul":            published(product("transpose_x1", "transpose_x2")),
		"MatMulV2":          published(product("transpose_x1", "transpose_x2")),
		"BatchMatMul":       published(product("adj_x1", "adj_x2")),
		"BatchMatMulV2":     published(product("adj_x1", "adj_x2")),
		"FullyConnection":   inferred(fullyConnected),
		"MatrixDeterminant": published(direct(ops.Det{})),
	}
}

func product(left, right string) func(c *call) *ir.Value {
	return func(c *call) *ir.Value {
		op := ops.MatMul{TransposeA: c.flag(left), TransposeB: c.flag(right), Result: c.op.Result}
		return c.Add(op, c.in("x1"), c.in("x2"), c.in("bias"))
	}
}

// fullyConnected is Caffe's InnerProduct: the axes from axis on are one row of features.
func fullyConnected(c *call) *ir.Value {
	x, outputs, transposed := c.x(), c.int("num_output"), c.flag("transpose")
	matrix := ir.Ints(outputs, -1)
	if transposed {
		matrix = ir.Ints(-1, outputs)
	}
	rows := c.Add(ops.Reshape{}, x, ir.Ints(append(make([]int, c.axis("axis").In(c.rank(x))), -1)...))
	op := ops.MatMul{TransposeB: !transposed, Result: c.op.Result}
	return c.Add(op, rows, c.Add(ops.Reshape{}, c.in("w"), matrix), c.in("b"))
}
