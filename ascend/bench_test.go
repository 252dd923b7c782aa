package ascend

import (
	"testing"
	"time"

	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/sim"
)

// BenchmarkOverhead runs a tiny model in turn through purego and the stand-in, and on the simulator directly.
// The difference still includes the calls that copy, and the stand-in's checks.
func BenchmarkOverhead(b *testing.B) {
	useStandIn(b)
	for _, c := range trials(b) {
		c.inputs = c.inputs[:1]
		b.Run(c.name, func(b *testing.B) {
			direct, err := sim.New(sim.Options{}).Load(b.Context(), c.part)
			if err != nil {
				b.Fatal(err)
			}
			defer direct.Close()
			executables := []program.Executable{direct, load(b, c.part)}
			var spent [2]time.Duration
			for b.Loop() {
				for i, executable := range executables {
					start := time.Now()
					if err := c.run(b.Context(), executable); err != nil {
						b.Fatal(err)
					}
					spent[i] += time.Since(start)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent[0].Seconds()*1e6/float64(b.N), "direct-µs")
			b.ReportMetric((spent[1]-spent[0]).Seconds()*1e6/float64(b.N), "overhead-µs")
		})
	}
}
