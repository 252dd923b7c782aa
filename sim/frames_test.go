package sim_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/sim"
	"github.com/belay/belay/tensor"
)

const a2 = "Ascend910B1"

// counting is a frame that counts from 0 up to trips, which it is given. All its names start with the frame's.
// In the body, F.i is the count; F.go steers the frame's other Switches.
func counting(frame, trips, after string) string {
	return strings.NewReplacer("F", frame, "TRIPS", trips, "AFTER", after).Replace(`
		F.zero = Const<value=int32[]{0}>(AFTER)
		F.start = Enter<frame_name=F is_constant=false>(F.zero)
		F.limit = Enter<frame_name=F is_constant=true>(TRIPS)
		F.merge = Merge(F.start, F.next)
		F.less = Less(F.merge, F.limit)
		F.go = LoopCond(F.less)
		F.switch = Switch(F.merge, F.go)
		F.i = Identity(F.switch:1)
		F.one = Const<value=int32[]{1}>(^F.i)
		F.add = Add(F.i, F.one)
		F.next = NextIteration(F.add)
		F.end = Exit(F.switch:0)
	`)
}

var counted = "n = Data<index=0 int32[]>()" + counting("loop", "n", "")

// inPlace adds the second input to a variable on each trip, through a reference that goes round the loop.
// It gives the reference that leaves the loop, and the variable itself as it is read afterwards.
var inPlace = counted + `
	x = Data<index=1 T[2]>()
	v = Variable<T[2]>()
	set = Assign(v, x)
	ref = RefEnter<frame_name=loop is_constant=false>(set)
	step = Enter<frame_name=loop is_constant=true>(x)
	merge = RefMerge(ref, next)
	switch = RefSwitch(merge, loop.go)
	write = AssignAdd(switch:1, step)
	next = RefNextIteration(write)
	end = RefExit(switch:0)
	read = Identity(v, ^end)
	out = NetOutput(end, read)
`

func typed(text, dtype string) string { return strings.ReplaceAll(text, "T[", dtype+"[") }

func TestRefEnterInEachTypeOnEachFamily(t *testing.T) {
	seen := map[soc.Family]bool{}
	for _, chip := range soc.All() {
		if seen[chip.Family] {
			continue
		}
		seen[chip.Family] = true
		const dtypes = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
		for dtype := range strings.FieldsSeq(dtypes) {
			graph := typed(inPlace, dtype)
			requireKernels(t, graph, chip)
			requireOutputs(t, graph, chip.Name, typed("int32[]{4} T[2]{1,7}", dtype),
				typed("T[2]{5,35} T[2]{5,35}", dtype))
			requireOutputs(t, graph, chip.Name, typed("int32[]{0} T[2]{1,7}", dtype),
				typed("T[2]{1,7} T[2]{1,7}", dtype))
		}
		flips := typed(strings.Replace(inPlace, "write = AssignAdd(switch:1, step)",
			"not = LogicalNot(switch:1)\nwrite = Assign(switch:1, not)", 1), "bool")
		requireKernels(t, flips, chip)
		requireOutputs(t, flips, chip.Name, "int32[]{3} bool[2]{1,0}", "bool[2]{0,1} bool[2]{0,1}")
		requireOutputs(t, flips, chip.Name, "int32[]{4} bool[2]{1,0}", "bool[2]{1,0} bool[2]{1,0}")
	}
	if len(seen) != 6 {
		t.Errorf("ran on %d families, want 6", len(seen))
	}
}

func requireKernels(t *testing.T, graph string, chip *soc.Chip) {
	t.Helper()
	g, err := air.Decode(handmade(t, graph), nil)
	if err != nil {
		t.Fatal(err)
	}
	g.Walk(func(n *ir.Node) {
		if ge.EngineFor(chip, n) == soc.None {
			t.Errorf("%v lacks %s on %v, for %v", chip, n.Op.Name(), ir.Types(n.Outputs), n.Origin)
		}
	})
}

// frames are well-formed graphs, each with inputs and the outputs that they must give, in turn.
var frames = map[string][]string{
	"integers wrap": {
		typed(inPlace, "uint8"), "int32[]{3} uint8[2]{100,64}", "uint8[2]{144,0} uint8[2]{144,0}",
	},
	"a write through a constant RefEnter is seen in the variable": {
		counted + `
		v = Variable<value=int32[]{100} int32[]>()
		before = Identity(v)
		ref = RefEnter<frame_name=loop is_constant=true>(v, ^before)
		write = AssignSub(ref, loop.i)
		after = Identity(v, ^loop.end)
		out = NetOutput(before, after)`,
		"int32[]{5}", "int32[]{100} int32[]{90}", "int32[]{0}", "int32[]{100} int32[]{100}",
	},
	"a temporary variable": {
		counted + `
		v = TemporaryVariable<shape=[] dtype=3 var_name=sum>()
		set = Assign(v, n)
		ref = RefEnter<frame_name=loop is_constant=true>(set)
		write = AssignAdd(ref, loop.i)
		sum = DestroyTemporaryVariable<var_name=sum>(set, ^loop.end)
		out = NetOutput(sum)`,
		"int32[]{4}", "int32[]{10}",
	},
	"values that trade places, as Fibonacci's do": {
		counted + `
		one = Const<value=int64[]{1}>()
		a.in = Enter<frame_name=loop is_constant=false>(one)
		b.in = Enter<frame_name=loop is_constant=false>(one)
		a.merge = Merge(a.in, a.next)
		b.merge = Merge(b.next, b.in)
		a = Switch(a.merge, loop.go)
		b = Switch(b.merge, loop.go)
		sum = Add(a:1, b:1)
		a.next = NextIteration(b:1)
		b.next = NextIteration(sum)
		a.end = Exit(a:0)
		out = NetOutput(a.end, loop.end)`,
		"int32[]{9}", "int64[]{55} int32[]{9}", "int32[]{-1}", "int64[]{1} int32[]{0}",
	},
	// The inner frame runs i times on trip i, and adds its own count: the sum is n(n-1)(n-2)/6.
	"nested frames": {
		counted + counting("inner", "loop.i", "^loop.i") + `
		v = Variable<value=int32[]{0} int32[]>()
		ref = RefEnter<frame_name=loop is_constant=true>(v)
		deeper = RefEnter<frame_name=inner is_constant=true>(ref)
		write = AssignAdd(deeper, inner.i)
		sum = Identity(v, ^loop.end)
		out = NetOutput(sum)`,
		"int32[]{6}", "int32[]{20}", "int32[]{1}", "int32[]{0}", "int32[]{0}", "int32[]{0}",
	},
	"one frame after another": {
		counted + "twice = Add(loop.end, loop.end)" + counting("second", "twice", "") + "out = NetOutput(second.end)",
		"int32[]{3}", "int32[]{6}",
	},
	"a write on one side of a Switch in the body": {
		counted + `
		v = Variable<value=int32[]{0} int32[]>()
		ref = RefEnter<frame_name=loop is_constant=true>(v)
		three = Const<value=int32[]{3}>(^loop.i)
		small = Less(loop.i, three)
		fork = Switch(loop.i, small)
		write = AssignAdd(ref, fork:0)
		sum = Identity(v, ^loop.end)
		out = NetOutput(sum)`,
		"int32[]{6}", "int32[]{12}",
	},
	"Switch and Merge without a frame, where the dead side would fail": {
		`x = Data<index=0 int32[]>()
		p = Data<index=1 bool[]>()
		fork = Switch(x, p)
		six = Const<value=int32[]{6}>()
		ratio = FloorDiv(six, fork:1)
		minus = Neg(fork:0)
		join = Merge(minus, ratio)
		out = NetOutput(join:0, join:1)`,
		"int32[]{2} bool[]{1}", "int32[]{3} int32[]{1}", "int32[]{0} bool[]{0}", "int32[]{0} int32[]{0}",
	},
	"a frame on the side that is not taken": {
		`n = Data<index=0 int32[]>()
		p = Data<index=1 bool[]>()
		fork = Switch(n, p)` + counting("loop", "fork:1", "") + `
		minus = Neg(fork:0)
		join = Merge(minus, loop.end)
		out = NetOutput(join)`,
		"int32[]{4} bool[]{1}", "int32[]{4}", "int32[]{4} bool[]{0}", "int32[]{-4}",
	},
	"value_index tells the first trip from the others, and may be written like any result": {
		counted + `
		v = Variable<value=int32[]{0} int32[]>()
		ref = RefEnter<frame_name=loop is_constant=true>(v)
		more = AssignAdd(loop.merge:1, loop.one)
		write = AssignAdd(ref, more)
		sum = Identity(v, ^loop.end)
		out = NetOutput(sum)`,
		"int32[]{3}", "int32[]{5}",
	},
	"state that grows": {
		counted + `
		first = Const<value=int32[1]{7}>()
		in = Enter<frame_name=loop is_constant=false>(first)
		merge = Merge(in, next)
		switch = Switch(merge, loop.go)
		axis = Const<value=int32[]{0}>()
		item = ExpandDims(loop.i, axis)
		longer = ConcatV2<N=2>(switch:1, item, axis)
		next = NextIteration(longer)
		end = Exit(switch:0)
		out = NetOutput(end)`,
		"int32[]{3}", "int32[4]{7,0,1,2}",
	},
	"control edges order writes, whatever the order of the file": {
		`x = Data<index=0 float32[]>()
		last = Identity(v, ^second)
		second = AssignAdd(v, x, ^between)
		between = Identity(v, ^first)
		first = Assign(v, x)
		v = Variable<float32[]>()
		out = NetOutput(between, last)`,
		"float32[]{3}", "float32[]{3} float32[]{6}",
	},
	"While and If as other tools write them": {
		`x = Data<index=0 int32[]>()
		doubled = While<@cond @body>(x)
		p = Less(x, doubled)
		y = If<@then @else>(p, doubled)
		out = NetOutput(y)
		graph cond
		c = Data<index=0 int32[]>()
		limit = Const<value=int32[]{100}>()
		less = Less(c, limit)
		out = NetOutput(less)
		graph body
		b = Data<index=0 int32[]>()
		twice = Add(b, b)
		out = NetOutput(twice)
		graph then
		a = Data<index=0 int32[]>()
		out = NetOutput(a)
		graph else
		e = Data<index=0 int32[]>()
		minus = Neg(e)
		out = NetOutput(minus)`,
		"int32[]{3}", "int32[]{192}", "int32[]{100}", "int32[]{-100}",
	},
}

func TestFrames(t *testing.T) {
	for name, c := range frames {
		t.Run(name, func(t *testing.T) {
			requireKernels(t, c[0], soc.All()[0])
			for i := 1; i < len(c); i += 2 {
				requireOutputs(t, c[0], a2, c[i], c[i+1])
			}
		})
	}
}

func TestMalformedFramesAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ old, new, node, cause string }{
		{"RefEnter<frame_name=loop ", "RefEnter<", "ref", "frame_name is missing"},
		{"RefEnter<frame_name=loop ", "RefEnter<frame_name= ", "ref", "frame_name is missing"},
		{" is_constant=false>(set)", ">(set)", "ref", "is_constant is missing"},
		{"RefEnter<frame_name=loop ", "RefEnter<frame_name=other ", "switch",
			"values cross only through Enter and Exit"},
		{"T[", "bfloat16[", "ref", "which RefEnter does not take"},
		{"= LoopCond(", "= Identity(", "loop.start", "has no LoopCond"},
		{"out = ", "again = LoopCond(loop.less)\nout = ", "again", "may have only one"},
		{"RefMerge(ref, next)", "RefMerge(ref)", "merge", "for the first iteration only"},
		{"RefMerge(ref, next)", "RefMerge(ref, write)", "merge", "depends on itself"},
		{"RefMerge(ref, next)", "RefMerge(set, next)", "merge", "one Enter and one NextIteration"},
		{"RefExit(switch:0)", "RefExit(switch:1)", "end", "not the false port"},
		{"RefExit(switch:0)", "RefExit(set)", "end", "in no frame"},
		{"NetOutput(end, read)", "NetOutput(switch:0)", "out", "leave a frame through Exit"},
		{"AssignAdd(switch:1, step)", "AssignAdd(switch:1, x)", "write", "values cross only through Enter and Exit"},
		{"AssignAdd(switch:1, step)", "AssignAdd(step, switch:1)", "write", "use RefEnter"},
		{"AssignAdd(switch:1, step)", "AssignAdd(switch:1, loop.i)", "write", "int32"},
		{"RefNextIteration(write)", "RefNextIteration(switch:0)", "next", "not in the body"},
		{"Variable<T[2]>", "Const<value=T[2]{0,0}>", "set", "writes to the constant"},
		{"RefSwitch(merge, loop.go)", "RefSwitch(merge)", "switch", "pred is not connected"},
		{"RefSwitch(merge, loop.go)", "RefSwitch(merge, gone)", "switch", "names no node"},
		{"LoopCond(loop.less)", "LoopCond(loop.merge)", "loop.go", "int32"},
		{"Add(loop.i, loop.one)", "Cast<dst_type=0>(loop.i)", "loop", "float32"},
	} {
		t.Run(c.new, func(t *testing.T) {
			graph := typed(strings.ReplaceAll(inPlace, c.old, c.new), "float32")
			_, err := simulate(t.Context(), handmade(t, graph), a2, sim.Options{},
				literals(t, "int32[]{1} float32[2]{1,2}")...)
			requireRefusal(t, err, `node "`+c.node+`"`, c.cause)
		})
	}
}

// The state is 4 KiB, so a run that kept each trip's would pass the limit after 16 trips.
func TestMemoryDoesNotGrowWithTheTrips(t *testing.T) {
	file := handmade(t, strings.ReplaceAll(inPlace, "T[2]", "float32[1024]"))
	allocated := func(trips int32) uint64 {
		x := tensor.New(tensor.Float32, 1024)
		tensor.Data[float32](x)[5] = 1
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		limited := sim.Options{Threads: 1, MaxMemory: 64 << 10}
		got, err := simulate(t.Context(), file, a2, limited, tensor.Of([]int32{trips}), x)
		runtime.ReadMemStats(&after)
		if err != nil {
			t.Fatal(err)
		}
		if sum := got[0].(*tensor.Tensor).Float(5); sum != float64(trips+1) {
			t.Errorf("%d trips give %v", trips, sum)
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	const trips = 20000
	if few, many := allocated(10), allocated(trips); many > few+trips*1024 {
		t.Errorf("%d trips allocate %d bytes, and 10 allocate %d", trips, many, few)
	}
}

func TestEndlessFrameEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	endless := strings.Replace(counted, "Add(loop.i", "Mul(loop.i", 1) + "out = NetOutput(loop.end)"
	_, err := simulate(ctx, handmade(t, endless), a2, sim.Options{}, literal(t, "int32[]{1}"))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
}
