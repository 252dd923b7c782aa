package cpu_fallback_test

import (
	"testing"

	"github.com/belay/belay/cpu_fallback"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/tensor"
)

// A scenario is a graph, and pairs of inputs and outputs that one engine is given in turn.
type scenario struct {
	graph string
	runs  [][2]string
}

var scenarios = map[string]scenario{
	"branches of different shapes": {`graph(%c: bool[], %x: float32[?]) {
		%y = If(%c) () { %z = Concat(%x, %x) return %z } () { return %x }
		%n = Neg(%y)
		return %n, %y, %y }`, [][2]string{
		{"bool[]{1}, float32[1]{1}", "float32[2]{-1,-1}, float32[2]{1,1}, float32[2]{1,1}"},
		{"bool[]{0}, float32[2]{1,2}", "float32[2]{-1,-2}, float32[2]{1,2}, float32[2]{1,2}"},
	}},
	"state that swaps": {`graph(%n: int64[]) {
		%a, %b, %all = Loop(%n, _, float32[]{0}, float32[]{1}) (%i, %p, %q) {
			%sum = Add(%p, %q)
			return bool[]{1}, %q, %sum, %p }
		return %a, %b, %all }`, [][2]string{
		{"int64[]{6}", "float32[]{8}, float32[]{13}, float32[6]{0,1,1,2,3,5}"},
		{"int64[]{0}", "float32[]{0}, float32[]{1}, float32[0]{}"},
		{"int64[]{1}", "float32[]{1}, float32[]{1}, float32[1]{0}"},
	}},
	"state that grows until a condition": {`graph(%x: float32[1], %end: float32[]) {
		%y = Loop(_, bool[]{1}, %x) (%i, %s) {
			%sum = ReduceSum<KeepDims=true>(%s, int64[1]{0})
			%next = Concat(%s, %sum)
			%more = Less(%sum, %end)
			return %more, %next }
		return %y }`, [][2]string{
		{"float32[1]{1}, float32[]{5}", "float32[5]{1,1,2,4,8}"},
		{"float32[1]{3}, float32[]{5}", "float32[3]{3,3,6}"},
	}},
	"state that is changed in place, beside state that never is": {`graph(%x: float32[3], %k: float32[]) {
		%y, %same, %old = Loop(int64[]{3}, _, %x, %k) (%i, %s, %factor) {
			%at = Reshape(%i, int64[1]{1})
			%e = Gather(%s, %i)
			%scaled = Mul(%e, %factor)
			%next = ScatterND(%s, %at, %scaled)
			return bool[]{1}, %next, %factor, %next }
		return %y, %same, %old, %x }`, [][2]string{
		{"float32[3]{1,2,3}, float32[]{2}",
			"float32[3]{2,4,6}, float32[]{2}, float32[3,3]{2,2,3,2,4,3,2,4,6}, float32[3]{1,2,3}"},
		{"float32[3]{1,1,1}, float32[]{3}",
			"float32[3]{3,3,3}, float32[]{3}, float32[3,3]{3,1,1,3,3,1,3,3,3}, float32[3]{1,1,1}"},
	}},
	"nested loops": {`graph(%n: int32[]) {
		%total = Loop(%n, _, int64[]{0}) (%i, %s) {
			%inner = Loop(%i, _, %s) (%j, %u) { %v = Add(%u, %i) return bool[]{1}, %v }
			return bool[]{1}, %inner }
		return %total }`, [][2]string{{"int32[]{5}", "int64[]{30}"}}},
	"a window that moves with the trip": {`graph(%x: float32[4]) {
		%pairs = Loop(int64[]{3}, _) (%i) {
			%from = Reshape(%i, int64[1]{1})
			%to = Add(%from, int64[1]{2})
			%w = Slice(%x, %from, %to)
			%n = Neg(%w)
			return bool[]{1}, %n }
		return %pairs }`, [][2]string{{"float32[4]{1,2,3,4}", "float32[3,2]{-1,-2,-2,-3,-3,-4}"}}},
	"a sequence that a loop fills, and two that grow from it": {`graph(%n: int64[]) {
		%empty = SequenceOf<DType=int64>()
		%s = Loop(%n, _, %empty) (%i, %so) { %next = SequenceInsert(%so, %i) return bool[]{1}, %next }
		%s8 = SequenceInsert(%s, int64[]{8})
		%s9 = SequenceInsert(%s, int64[]{9})
		%cut = SequenceErase(%s9, int64[]{0})
		%a = SequenceConcat<Stack=true>(%s8)
		%b = SequenceConcat<Stack=true>(%cut)
		return %a, %b }`, [][2]string{{"int64[]{3}", "int64[4]{0,1,2,8}, int64[3]{1,2,9}"}}},
	"strings that are carried and stacked": {`graph(%x: string[1]) {
		%y, %all = Loop(int64[]{2}, _, %x) (%i, %s) { %next = StringConcat(%s, %s) return bool[]{1}, %next, %s }
		return %y, %all }`, [][2]string{{`string[1]{"a"}`, `string[1]{"aaaa"}, string[2,1]{"a","aa"}`}}},
	"a split, and an optional": {`graph(%x: float32[?]) {
		%s = SequenceSplit(%x, int64[]{2})
		%o = Some(%s)
		%has = HasValue(%o)
		%back = Unwrap(%o)
		%last = SequenceAt(%back, int64[]{-1})
		%n = SequenceLength(%back)
		return %has, %last, %n }`, [][2]string{{"float32[3]{1,2,3}", "bool[]{1}, float32[1]{3}, int64[]{2}"}}},
	"sizes that depend on sizes that depend on data": {`graph(%x: int64[?]) {
		%at = NonZero(%x)
		%flat = Reshape(%at, int64[1]{-1})
		%kept = Gather(%x, %flat)
		%count = Shape(%kept)
		%sum = ReduceSum<KeepDims=true>(%kept, int64[1]{0})
		%shape = Concat(%count, %sum)
		%y = Expand(int8[]{7}, %shape)
		return %y }`, [][2]string{
		{"int64[3]{0,1,1}", "int8[2,2]{7,7,7,7}"},
		{"int64[3]{0,2,1}", "int8[2,3]{7,7,7,7,7,7}"},
		{"int64[3]{0,0,0}", "int8[0,0]{}"},
		{"int64[3]{1,1,0}", "int8[2,2]{7,7,7,7}"},
	}},
	"a cache that starts empty": {`graph(%past: float32[2,?], %x: float32[2,1]) {
		%all = Concat<Axis=1>(%past, %x)
		%sum = ReduceSum(%all, int64[1]{1})
		return %all, %sum }`, [][2]string{
		{"float32[2,0]{}, float32[2,1]{1,2}", "float32[2,1]{1,2}, float32[2]{1,2}"},
		{"float32[2,1]{1,2}, float32[2,1]{3,4}", "float32[2,2]{1,3,2,4}, float32[2]{4,6}"},
	}},
}

func TestControlFlowAndDynamicSizes(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			for _, plain := range []bool{true, false} {
				e := engineFor(t, s.graph, cpu_fallback.Options{Plain: plain})
				var outputs [][]tensor.Value
				for i := range 2 * len(s.runs) {
					outputs = append(outputs, run(t, e, literals(t, s.runs[i%len(s.runs)][0])...))
				}
				// Compared only now, so that a later run that wrote to an earlier output would show.
				for i, got := range outputs {
					requireSame(t, got, literals(t, s.runs[i%len(s.runs)][1]))
				}
			}
		})
	}
}

func TestControlFlowErrors(t *testing.T) {
	for _, c := range []struct{ graph, inputs, want string }{
		{`graph(%n: int64[]) {
			%y = Loop(%n, _) from "culprit" "Loop" 1 (%i) {
				%r = Range(int64[]{0}, %i, int64[]{1}) return bool[]{1}, %r }
			return %y }`, "int64[]{2}", "trip 1 gives shape [1]"},
		{`graph(%c: bool[?]) {
			%y = If(%c) from "culprit" "If" 1 () { return int8[]{1} } () { return int8[]{2} }
			return %y }`, "bool[2]{1,1}", "want one element"},
		{`graph(%c: bool[], %x: float32[?]) {
			%y = If(%c) () { %r = Reshape(%x, int64[1]{2}) from "culprit" "Reshape" 1 return %r } () { return %x }
			return %y }`, "bool[]{1}, float32[1]{0}", "cannot reshape"},
		{`graph(%x: float32[2], %shape: int64[1]) { %y = Reshape(%x, %shape) from "culprit" "Reshape" 1 return %y }`,
			"float32[2]{0,0}, int64[1]{3}", "cannot reshape"},
		{`graph(%i: int64[]) { %s = SequenceOf<DType=int64>(%i)
			%y = SequenceAt(%s, %i) from "culprit" "At" 1 return %y }`,
			"int64[]{1}", "position 1 is out of range"},
	} {
		_, err := engineFor(t, c.graph, cpu_fallback.Options{}).Run(t.Context(), literals(t, c.inputs))
		requireError(t, err, fault.ErrInvalid, `node "culprit"`, c.want)
	}
}

func TestTripsAllocateNothing(t *testing.T) {
	e := engineFor(t, `graph(%n: int64[], %x: float32[8]) {
		%y = Loop(%n, _, %x) (%i, %s) {
			%odd = Rem(%i, int64[]{2})
			%c = Equal(%odd, int64[]{1})
			%next = If(%c) () { %a = Tanh(%s) return %a } () { %b = Add(%s, %x) return %b }
			return bool[]{1}, %next }
		return %y }`, cpu_fallback.Options{})
	allocations := func(trips int64) float64 {
		inputs := []tensor.Value{tensor.Of([]int64{trips}), tensor.New(tensor.Float32, 8)}
		return testing.AllocsPerRun(10, func() { run(t, e, inputs...) })
	}
	if few, many := allocations(2), allocations(1000); many > few || few > 5 {
		t.Errorf("2 trips allocate %g times and 1000 trips %g times, want only the output", few, many)
	}
}
