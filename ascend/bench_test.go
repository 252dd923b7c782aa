package ascend

import (
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/sim"
	"github.com/belay/belay/tensor"
)

// BenchmarkOverhead runs a tiny model in turn on the simulator directly, and through purego and the stand-in. It
// reports the median difference, which includes the stand-in's checks, with and without the calls that copy.
func BenchmarkOverhead(b *testing.B) {
	s := useStandIn(b)
	for _, c := range trials(b) {
		b.Run(c.name, func(b *testing.B) { measureOverhead(b, s, c.part, c.inputs[:1]) })
		if c.name == "batch gears" || c.name == "ranges" {
			b.Run(c.name+", changing", func(b *testing.B) { measureOverhead(b, s, c.part, c.inputs) })
		}
	}
}

func measureOverhead(b *testing.B, s *standIn, part *program.DevicePart, inputs [][]tensor.Value) {
	runtime.LockOSThread() // so that the copies find the context that load leaves
	defer runtime.UnlockOSThread()
	direct, err := sim.New(sim.Options{}).Load(b.Context(), part)
	if err != nil {
		b.Fatal(err)
	}
	defer direct.Close()
	onCard := load(b, part)
	const room, hugeFirst, hostToDevice = 4096, 0, 1
	var device uintptr
	if s.Malloc(&device, room, hugeFirst) != 0 {
		b.Fatal("aclrtMalloc failed")
	}
	defer s.Free(device)

	timed := func(executable program.Executable, values []tensor.Value) ([]tensor.Value, time.Duration) {
		start := time.Now()
		results, err := executable.Run(b.Context(), values)
		if err != nil {
			b.Fatal(err)
		}
		return results, time.Since(start)
	}
	var directly, inAll, withoutCopies []time.Duration
	for i := 0; b.Loop(); i++ {
		values := inputs[i%len(inputs)]
		_, base := timed(direct, values)
		results, whole := timed(onCard, values)
		start := time.Now()
		for _, v := range append(results, values...) {
			data := v.(*tensor.Tensor).Bytes()
			if len(data) > 0 && s.Copy(device, room, unsafe.Pointer(&data[0]), uint64(len(data)), hostToDevice) != 0 {
				b.Fatal("aclrtMemcpy failed")
			}
		}
		withoutCopies = append(withoutCopies, whole-base-time.Since(start))
		directly, inAll = append(directly, base), append(inAll, whole-base)
	}
	b.ReportMetric(0, "ns/op")
	for unit, times := range map[string][]time.Duration{
		"direct-µs": directly, "more-µs": withoutCopies, "more-with-copies-µs": inAll,
	} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1e6, unit)
	}
}
