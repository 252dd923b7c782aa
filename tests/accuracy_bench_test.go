package tests

import (
	"slices"
	"testing"
	"time"

	"github.com/belay/belay"
	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/accuracy"
	"github.com/belay/belay/internal/soc"
	"github.com/belay/belay/tests/internal/cases"
)

// BenchmarkCompare gives compare's time over that of a run on the CPU and one on the simulator: from the file to
// the first result, and for each further sample. Each time is the least of all rounds.
func BenchmarkCompare(b *testing.B) {
	const samples = 4
	for _, c := range cases.Models(b) {
		b.Run(c.Name, func(b *testing.B) {
			p := admit(b, c.Name, soc.Default)
			_, one, options := p.open()
			var plain, compared [2][]time.Duration
			for b.Loop() {
				var sums [samples]time.Duration
				for _, chip := range []string{"", p.chip} {
					start := time.Now()
					target := belay.Options{Chip: chip, InputShapes: cases.Shapes(p.inputs)}
					program := must(belay.Compile(c.Path(), target))(b)
					session := must(cases.Load(program))(b)
					for i := range samples {
						must(session.Run(b.Context(), p.inputs))(b)
						sums[i], start = sums[i]+time.Since(start), time.Now()
					}
				}
				plain[0], plain[1] = append(plain[0], sums[0]), append(plain[1], sums[1:]...)

				start, times := time.Now(), []time.Duration{}
				lap := func(int) { times, start = append(times, time.Since(start)), time.Now() }
				model := must(compiler.Open(c.Path(), compiler.Limits{}))(b)
				many := accuracy.Samples{Count: samples, Read: one.Read}
				must(accuracy.Compare(b.Context(), model, many, accuracy.Options{Compile: options, Progress: lap}))(b)
				compared[0] = append(compared[0], times[0]+time.Since(start)) // with the making of the report
				compared[1] = append(compared[1], times[1:]...)
			}
			for i, unit := range []string{"x/first", "x/further"} {
				b.ReportMetric(float64(slices.Min(compared[i]))/float64(slices.Min(plain[i])), unit)
			}
			b.ReportMetric(slices.Min(compared[0]).Seconds(), "s/first")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkTune times the search for a limit that few models meet as they are.
func BenchmarkTune(b *testing.B) {
	for _, c := range cases.Models(b) {
		b.Run(c.Name, func(b *testing.B) {
			p := admit(b, c.Name, soc.Default)
			for b.Loop() {
				found := p.tune(1e-3)
				b.ReportMetric(float64(found.Trials), "trials")
				b.ReportMetric(float64(len(found.Kept)), "kept")
				b.ReportMetric(float64(found.Candidates), "candidates")
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
			b.ReportMetric(0, "ns/op")
		})
	}
}
