package sim_test

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/sim"
	"github.com/belay/belay/tensor"
)

const network = `
	x = Data<index=0 float16[1,2,3,3]>()
	w = Const<value=float16[2,2,1,1]{1,2,3,4}>()
	conv = Conv2D<strides=[1,1,1,1] pads=[1,0,1,0] dilations=[1,1,1,1] groups=1 data_format=NCHW>(x, w)
	pool = MaxPoolV3<ksize=[1,1,2,2] strides=[1,1,2,2] pads=[0,0,0,0] padding_mode=CALCULATED>(conv)
	shape = Const<value=int32[2]{2,-1}>()
	flat = Reshape(pool, shape)
	product = MatMulV2<transpose_x2=true>(flat, flat)
	soft = SoftmaxV2<axes=[-1]>(product)
	at = Const<value=int32[2]{1,0}>()
	turned = Transpose(soft, at)
	axis = Const<value=int32[]{0}>()
	picked = GatherV2(turned, at, axis)
	tiled = Tile(picked, at)
	sum = ReduceSum<keep_dims=true>(picked, axis)
	out = NetOutput(sum, tiled)
`

// FuzzAir takes any bytes through the reader and the simulator, which may refuse them but never fault.
// Few changed bytes leave a protobuf whole, so it also edits the graph.
func FuzzAir(f *testing.F) {
	f.Add(handmade(f, network), []byte{0, 4, 9, 3, 2, 0})
	for i, name := range slices.Sorted(maps.Keys(frames)) {
		f.Add(handmade(f, frames[name][0]), []byte{byte(i), 7, 3})
	}
	f.Fuzz(func(t *testing.T, file, edits []byte) {
		requireNoFault(t, runOnZeros(t.Context(), edited(file, edits)))
	})
}

func TestEditedGraphsNeverFault(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	graphs := []string{network, network, network, network}
	for _, name := range slices.Sorted(maps.Keys(frames)) {
		graphs = append(graphs, frames[name][0])
	}
	for _, graph := range graphs {
		file := handmade(t, graph)
		for range *editRounds {
			edits := make([]byte, 3*(1+random.IntN(3)))
			for i := range edits {
				edits[i] = byte(random.Uint32())
			}
			if requireNoFault(t, runOnZeros(t.Context(), edited(file, edits))); t.Failed() {
				t.Fatalf("after the edits %v of %s", edits, graph)
			}
		}
	}
}

var editRounds = flag.Int("edits", 200, "the edited forms of each graph that TestEditedGraphsNeverFault tries")

func requireNoFault(t *testing.T, err error) {
	t.Helper()
	if crash, ok := errors.AsType[*fault.Panic](err); ok {
		t.Errorf("%v\n%s", err, crash.Stack)
	} else if err != nil && !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrUnsupported) &&
		!errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

// edited changes a file's nodes: each three bytes are a kind of edit, a node and a choice.
func edited(file, edits []byte) []byte {
	model := &airpb.Model{}
	if proto.Unmarshal(file, model) != nil {
		return file
	}
	var nodes []*airpb.Node
	for _, g := range model.GetGraphs() {
		nodes = append(nodes, g.GetNodes()...)
	}
	for ; len(edits) >= 3 && len(nodes) > 0; edits = edits[3:] {
		choice := int(edits[2])
		edit(nodes[int(edits[1])%len(nodes)], nodes[choice%len(nodes)], int(edits[0]), choice)
	}
	file, _ = proto.Marshal(model)
	return file
}

func edit(n, other *airpb.Node, kind, choice int) {
	const kinds = 8
	at, operators := kind/kinds, ge.Operators()
	extremes := []int64{0, 1, 2, 3, -1, -2, 7, 1 << 31, 1 << 40, math.MaxInt64, math.MinInt64}
	extreme := extremes[choice%len(extremes)]
	switch kind % kinds {
	case 0:
		if len(n.Edges) > 0 {
			n.Edges[at%len(n.Edges)] = fmt.Sprintf("%s:%d", other.GetName(), at/16)
		}
	case 1:
		n.Edges = append(n.Edges, fmt.Sprintf("%s:%d", other.GetName(), at%2-1))
	case 2:
		n.Edges = n.Edges[:choice%(len(n.Edges)+1)]
	case 3:
		n.Type, n.Outputs, n.Attributes = other.GetType(), other.GetOutputs(), other.GetAttributes()
	case 4:
		n.Type = operators[(at<<8+choice)%len(operators)]
	case 5:
		if p := ge.PrototypeOf(n.GetType()); p != nil && len(p.Attributes) > 0 {
			a, value := p.Attributes[at%len(p.Attributes)], &airpb.Value{Kind: &airpb.Value_Int{Int: extreme}}
			if a.Kind == ge.ListInt {
				ints := []int64{1, 1, extreme, extreme, 1, 1}[choice/16%3:][:1+choice/64]
				value.Kind = &airpb.Value_List{List: &airpb.List{Kind: airpb.List_INTS, Ints: ints}}
			}
			n.Attributes = append(slices.Clip(n.Attributes), &airpb.Attribute{Name: a.Name, Value: value})
		}
	case 6:
		for _, a := range n.GetAttributes() {
			if data := a.GetValue().GetTensor().GetData(); len(data) >= 4 {
				binary.LittleEndian.PutUint32(data[at%(len(data)/4)*4:], uint32(extreme))
			}
		}
	default:
		if len(n.Inputs) > 0 {
			n.Inputs[0] = &airpb.Port{Dtype: int32(at),
				Shape: &airpb.Shape{Sizes: []int64{1, 2, extreme, 3}[:choice/16%5]}}
		}
	}
}

func TestFuzzedNetworkRuns(t *testing.T) {
	if err := runOnZeros(t.Context(), handmade(t, network)); err != nil {
		t.Error(err)
	}
}

func runOnZeros(ctx context.Context, file []byte) error {
	g, err := air.Decode(file, air.Weights{}.Read)
	if err != nil {
		return err
	}
	var inputs []tensor.Value
	for _, v := range g.Inputs {
		sizes, static := v.Static()
		if count, err := tensor.Count(sizes); !static || err != nil || count > 1<<16 {
			return nil
		}
		inputs = append(inputs, tensor.New(v.DType, sizes...))
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	_, err = simulate(ctx, file, "Ascend310P3", sim.Options{Threads: 1, MaxMemory: 16 << 20}, inputs...)
	return err
}
