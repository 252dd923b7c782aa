package ops_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/ops"
)

const (
	inputs = `%x: float32[n,4,h,6], %m: float32[2,3], %any: float32[*], %e: float32[0,3], %k: int64[2], %b: uint8[2,3]`
	unit   = `Strides=[1,1], Dilations=[1,1]`
)

func graph(nodes string) string {
	return fmt.Sprintf("graph(%s) {\n%s\nreturn \"y\": %%y\n}\n", inputs, strings.ReplaceAll(nodes, "; ", "\n"))
}

// What is known at open sizes shows in no result, so only these tests see it lost.
func TestShapeRules(t *testing.T) {
	for _, c := range [][2]string{
		{`%y = Add(%x, float32[1,1]{1})`, "float32[n,4,h,6]"},
		{`%y = Add(%x, %any)`, "float32[*]"},
		{`%y = Less(%e, float32[1,1]{1})`, "bool[0,3]"},
		{`%y = Reshape(%x, int64[2]{0,-1})`, "float32[n,24*h]"},
		{`%y = Reshape(%x, int64[2]{-1,6})`, "float32[4*h*n,6]"},
		{`%y = Reshape(%e, int64[2]{0,-1})`, "float32[0,3]"},
		{`%y = Reshape(%any, %k)`, "float32[?,?]"},
		{`%s = Shape(%x); %t = Gather(%s, int64[2]{2,0}); %y = Expand(float32[]{0}, %t)`, "float32[h,n]"},
		{`%s = Shape(%x); %c = Equal(%s, int64[]{-1}); %t = Where(%c, int64[]{1}, %s); %y = Expand(float32[]{0}, %t)`,
			"float32[n,4,h,6]"},
		{`%s = Shape(%x); %t = Gather(%s, int64[]{2}); %y = Range(int64[]{0}, %t, int64[]{1})`, "int64[h]"},
		{`%y = Concat<Axis=2>(%x, %x)`, "float32[n,4,2*h,6]"},
		{`%y = Tile(%x, int64[4]{3,1,1,0})`, "float32[3*n,4,h,0]"},
		{`%y = Slice(%x, int64[2]{0,1}, int64[2]{9223372036854775807,-1}, int64[2]{0,3})`, "float32[n,4,h,4]"},
		{`%y = Slice(%x, int64[1]{0}, int64[1]{2})`, "float32[?,4,h,6]"},
		{`%y = Squeeze(%x)`, "float32[*]"},
		{`%y = Unsqueeze(%m, int64[2]{-1,0})`, "float32[1,2,3,1]"},
		{`%y = ReduceSum(%x, %k)`, "float32[?,?]"},
		{`%y = ReduceMax<KeepDims=true>(%x, int64[1]{-2})`, "float32[n,4,1,6]"},
		{`%y = MatMul<TransposeB=true>(%x, %x)`, "float32[n,4,h,h]"},
		{`%y = MatMul<TransposeA=true>(%b, %b)`, "int32[3,3]"},
		{`%y = MaxPool<` + unit + `, Pads=[1,0,1,0], Kernel=[3,3]>(%x)`, "float32[n,4,h,4]"},
		{`%y = MaxPool<Strides=[2,4], Dilations=[1,1], Pads=[0,0,0,0], Ceil=true, Kernel=[3,3]>(%x)`,
			"float32[n,4,?,2]"},
		{`%y = MaxPool<Strides=[2,3], Dilations=[1,1], Pads=[0,0,0,1], Ceil=true, Kernel=[1,2]>(%x)`,
			"float32[n,4,?,2]"},
		{`%y = Resize<Mode="nearest", Coordinates="asymmetric">(%x, _, float32[4]{1,1,2,0.75})`, "float32[n,4,2*h,4]"},
		{`%y = NonZero(%x)`, "int64[4,?]"},
		{`%y = SequenceOf<DType=float32>(%m, %e)`, "sequence<float32[?,3]>"},
	} {
		g := irtest.Parse(t, graph(c[0]))
		if got := g.Nodes[len(g.Nodes)-1].Outputs[0].Type.String(); got != c[1] {
			t.Errorf("%s gives %s, want %s", c[0], got, c[1])
		}
	}
}

func TestShapeRulesRefuse(t *testing.T) {
	for _, c := range [][2]string{
		{`Add(%x, %m)`, "do not broadcast"},
		{`Add(%m, %b)`, "one element type"},
		{`Exp(%k)`, "want a floating type"},
		{`Reshape(%m, int64[2]{4,-1})`, "cannot reshape"},
		{`Reshape(%m, int64[2]{-1,-1})`, "more than one -1"},
		{`Transpose<Perm=[1,1]>(%m)`, "no permutation"},
		{`Concat<Axis=1>(%m, %e)`, "cannot join"},
		{`Squeeze(%m, int64[1]{0})`, "size is not 1"},
		{`ReduceSum(%m, int64[2]{1,-1})`, "named twice"},
		{`Slice(%m, int64[1]{0}, int64[1]{1}, _, int64[1]{0})`, "a step is 0"},
		{`Pad(%m, int64[4]{-2,0,-1,0})`, "crop more"},
		{`Tile(%m, int64[2]{9223372036854775807,1})`, "too large"},
		{`MatMul(%m, %m)`, "inner sizes are 3 and 2"},
		{`Conv<` + unit + `, Pads=[0,0,0,0], Groups=1>(%x, float32[1,2,1,1]{1,1})`, "2 input channels, want 4"},
		{`MaxPool<` + unit + `, Pads=[0,0,0,0], Kernel=[1,7]>(%x)`, "does not fit"},
		{`ArgReduce(%e)`, "is empty"},
	} {
		_, err := ir.Parser{Dialect: ops.All()}.Parse(graph("%y = " + c[0]))
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s gives %v, want an error that says %q", c[0], err, c[1])
		}
	}
}

// The expected positions are those of ONNX's Slice, found by walking.
func TestSpans(t *testing.T) {
	bounds := []int{math.MinInt64, -6, -4, -3, -1, 0, 1, 3, 4, 6, math.MaxInt64}
	for size := range 5 {
		for _, start := range bounds {
			for _, end := range bounds {
				for _, step := range []int{math.MinInt64, -2, -1, 1, 3, math.MaxInt64} {
					var got []int
					for span, i := ops.SpanOf(size, start, end, step), 0; i < span.Count; i++ {
						got = append(got, span.First+i*span.Step)
					}
					if want := walk(size, start, end, step); !slices.Equal(got, want) {
						t.Errorf("[%d:%d:%d] of %d takes %v, want %v", start, end, step, size, got, want)
					}
				}
			}
		}
	}
}

func walk(size, start, end, step int) (taken []int) {
	place := func(bound, low, high int) int {
		if bound < 0 {
			bound += size
		}
		return min(max(bound, low), high)
	}
	if step = min(max(step, -100), 100); step > 0 {
		for i := place(start, 0, size); i < place(end, 0, size); i += step {
			taken = append(taken, i)
		}
		return taken
	}
	for i := place(start, 0, size-1); i > place(end, -1, size-1); i += step {
		taken = append(taken, i)
	}
	return taken
}

func TestEachOperatorHasItsOwnName(t *testing.T) {
	seen := map[string]bool{}
	for _, op := range ops.All() {
		if seen[op.Name()] {
			t.Errorf("%q is listed twice", op.Name())
		}
		seen[op.Name()] = true
	}
}
