package sim_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/belay/belay/internal/air"
	"github.com/belay/belay/internal/fault"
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
func FuzzAir(f *testing.F) {
	f.Add(handmade(f, network))
	for _, name := range slices.Sorted(maps.Keys(frames)) {
		f.Add(handmade(f, frames[name][0]))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		err := runOnZeros(t.Context(), file)
		if crash, ok := errors.AsType[*fault.Panic](err); ok {
			t.Fatalf("%v\n%s", err, crash.Stack)
		}
		if err != nil && !errors.Is(err, fault.ErrInvalid) && !errors.Is(err, fault.ErrUnsupported) &&
			!errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	})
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
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, err = simulate(ctx, file, "Ascend310P3", sim.Options{Threads: 1, MaxMemory: 16 << 20}, inputs...)
	return err
}
