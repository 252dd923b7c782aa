package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/belay/belay/compiler"
	"github.com/belay/belay/internal/feed"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/internal/runner"
	"github.com/belay/belay/internal/shapes"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// workerFlag makes the process belay's side of the benchmark.
const workerFlag = "-worker"

// A worker holds the model that was started last.
type worker struct {
	model  *compiler.Model
	loaded program.Executable
	inputs []tensor.Value
}

// serve answers requests until the input ends.
func serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var w worker
	for requests := json.NewDecoder(in); requests.More(); {
		var r request
		if err := requests.Decode(&r); err != nil {
			return err
		}
		answer, err := w.answer(ctx, r)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out, answer); err != nil {
			return err
		}
	}
	return w.close()
}

func (w *worker) answer(ctx context.Context, r request) (float64, error) {
	switch r.Do {
	case "wait":
		return 0, nil
	case "run":
		return medianTime(time.Duration(r.Seconds*float64(time.Second)), func() error { return w.run(ctx) })
	case "memory":
		return peakMegabytes()
	}
	if err := w.close(); err != nil {
		return 0, err
	}
	runtime.GOMAXPROCS(r.Threads) // or else compiling and collecting garbage would use every core
	return milliseconds(func() error {
		p, given, err := w.compile(r)
		if err != nil {
			return err
		}
		if r.Do == "compile" {
			return p.Save(ctx, r.Output)
		}
		if w.inputs, err = given.For(p.Inputs); err != nil {
			return err
		}
		if w.loaded, err = runner.Load(ctx, p, runner.Options{Threads: r.Threads}); err != nil {
			return err
		}
		return w.run(ctx)
	})
}

// compile reads a model and its inputs, and compiles it for their shapes, as belay run does.
func (w *worker) compile(r request) (p *program.Program, given *feed.Feed, err error) {
	if w.model, err = compiler.Open(r.Model, compiler.Limits{}); err != nil {
		return nil, nil, err
	}
	options := compiler.Options{Chip: "Ascend310P3", Precision: lowering.FP16}
	required, optional, err := w.model.Inputs(options)
	if err != nil {
		return nil, nil, err
	}
	given = feed.New(required, optional)
	if err := given.AddDataSet(r.Data); err != nil {
		return nil, nil, err
	}
	if p = w.model.Compiled(); p == nil {
		options.Shapes = given.Shapes(shapes.Spec{})
		p, err = w.model.Compile(options)
	}
	return p, given, err
}

func (w *worker) run(ctx context.Context) error {
	_, err := w.loaded.Run(ctx, w.inputs)
	return err
}

func (w *worker) close() (err error) {
	if w.loaded != nil {
		err = w.loaded.Close()
	}
	if w.model != nil {
		err = errors.Join(err, w.model.Close())
	}
	*w = worker{}
	return err
}

func peakMegabytes() (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024, err
}
