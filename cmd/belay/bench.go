package main

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/runner"
)

func benchCommand() *cobra.Command {
	flags := runFlags{inputs: inputFlags{random: true}}
	cmd := &cobra.Command{
		Use:     "bench MODEL",
		Short:   "Time a model's runs, after a warm-up",
		Long:    "Time a model's runs, after a warm-up. A time on the simulator says nothing of the time on a card.",
		Example: "  belay bench model.onnx --data test_data_set_0 --runs 50 --threads 1 --json",
		Args:    oneModel,
	}
	flags.add(cmd)
	runs := cmd.Flags().Int("runs", 20, "the runs that are timed")
	warmUp := cmd.Flags().Int("warmup", 3, "the runs before them")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *runs < 1 || *warmUp < 0 {
			return usagef("want at least 1 run, and no negative warm-up")
		}
		report, err := bench(cmd, &flags, args[0], *warmUp, *runs)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, report)
		}
		out := newPage(cmd)
		out.line("median %.4g ms over %s (least %.4g, most %.4g); first result after %.4g ms",
			report.Median, counted(report.Runs, "run"), report.Min, report.Max, report.FirstResult)
		return out.Flush()
	}
	return cmd
}

type benchReport struct {
	Runs        int     `json:"runs"`
	Median      float64 `json:"median_ms"`
	Min         float64 `json:"min_ms"`
	Max         float64 `json:"max_ms"`
	FirstResult float64 `json:"first_result_ms"` // from before the file is opened
}

func bench(cmd *cobra.Command, flags *runFlags, path string, warmUp, runs int) (report benchReport, err error) {
	began := time.Now()
	j, err := flags.prepare(cmd, path)
	if err != nil {
		return report, err
	}
	loaded, err := runner.Load(cmd.Context(), j.program, j.backend)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, loaded.Close()) }()
	var times []float64
	for run := -warmUp; run < runs; run++ {
		start := time.Now()
		if _, err := loaded.Run(cmd.Context(), j.inputs); err != nil {
			return report, err
		}
		if run >= 0 {
			times = append(times, millisecondsSince(start))
		}
		if run == -warmUp {
			report.FirstResult = millisecondsSince(began)
		}
	}
	slices.Sort(times)
	report.Runs, report.Min, report.Max = runs, times[0], times[runs-1]
	report.Median = (times[(runs-1)/2] + times[runs/2]) / 2
	return report, nil
}

func millisecondsSince(start time.Time) float64 {
	return float64(time.Since(start)) / float64(time.Millisecond)
}
