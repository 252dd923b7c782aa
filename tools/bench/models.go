package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/belay/belay/internal/kernel"
)

const (
	megabyte = 1 << 20
	// leastForMemory is the size of file from which a model's own memory outweighs its runtime's.
	leastForMemory = 64 * megabyte
)

// compare prints the tables of one folder of models.
func (b *bench) compare(ctx context.Context, set string, models []string) error {
	for i, threads := range b.threads {
		suffix := fmt.Sprintf(": %s, threads %d", set, threads)
		t := timings{
			speed: table{title: "One run" + suffix, heads: [3]string{"model", "simulator, ms", "onnxruntime, ms"}},
			avx2:  table{title: "AVX2" + suffix, heads: [3]string{"model", "AVX2, ms", "AVX-512, ms"}},
			start: table{title: "First result" + suffix, heads: [3]string{"model", "belay, ms", "onnxruntime, ms"}},
		}
		for _, dir := range models {
			if err := b.time(ctx, &t, dir, threads, i == 0); err != nil {
				return fmt.Errorf("%s: %w", dir, err)
			}
		}
		if err := errors.Join(t.speed.print(b.out), t.avx2.print(b.out), t.start.print(b.out)); err != nil {
			return err
		}
	}
	if !b.wants("memory") || runtime.GOOS != "linux" {
		return nil
	}
	running := table{title: "Peak memory, running: " + set, heads: [3]string{"model", "belay, MB", "onnxruntime, MB"}}
	compiling := table{title: "Peak memory, compiling: " + set, heads: [3]string{"model", "belay, MB", "file, MB"}}
	for _, dir := range models {
		if err := b.weigh(ctx, &running, &compiling, dir); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return errors.Join(running.print(b.out), compiling.print(b.out))
}

type timings struct{ speed, avx2, start table }

func startRequest(dir string, threads int) request {
	return request{
		Do: "start", Model: filepath.Join(dir, "model.onnx"), Data: filepath.Join(dir, "test_data_set_0"), Threads: threads,
	}
}

// A group is the sides that are running, and the first error in starting one.
type group struct {
	sides []*side
	err   error
}

func (g *group) add(s *side, err error) {
	if g.err = errors.Join(g.err, err); err == nil {
		g.sides = append(g.sides, s)
	}
}

func (g *group) close(err *error) {
	for _, s := range g.sides {
		*err = errors.Join(*err, s.close())
	}
}

// time adds a model to the tables of times. All but that of speed are measured only if first is set.
func (b *bench) time(ctx context.Context, t *timings, dir string, threads int, first bool) error {
	name, start := filepath.Base(dir), startRequest(dir, threads)
	if first && b.wants("start") {
		var own, peer sample
		for range b.rounds {
			loads, _, err := b.session(ctx, start, false, 0)
			if err != nil {
				return err
			}
			own, peer = append(own, loads[0]...), append(peer, loads[1]...)
		}
		t.start.add(name, own, peer)
	}
	withAVX2 := first && b.wants("avx2") && kernel.Active() == kernel.AVX512
	if !b.wants("speed") && !withAVX2 {
		return nil
	}
	_, runs, err := b.session(ctx, start, withAVX2, 1+b.rounds) // the first turn is a warm-up
	if err != nil {
		return err
	}
	if b.wants("speed") {
		t.speed.add(name, runs[0][1:], runs[1][1:])
	}
	if withAVX2 {
		t.avx2.add(name, runs[2][1:], runs[0][1:])
	}
	return nil
}

// session starts a model in new processes, and runs it for so many turns. Its samples are belay's, onnxruntime's
// and, if asked for, belay's under AVX2.
func (b *bench) session(
	ctx context.Context, start request, withAVX2 bool, turns int,
) (loads, runs []sample, err error) {
	var g group
	defer g.close(&err)
	g.add(ours(ctx))
	g.add(b.peer(ctx))
	if withAVX2 {
		g.add(ours(ctx, "BELAY_ISA=avx2"))
	}
	if g.err != nil {
		return nil, nil, g.err
	}
	if _, err := inTurn(g.sides, 1, request{Do: "wait"}); err != nil {
		return nil, nil, err
	}
	if loads, err = inTurn(g.sides, 1, start); err != nil {
		return nil, nil, err
	}
	runs, err = inTurn(g.sides, turns, request{Do: "run", Seconds: b.turn.Seconds()})
	return loads, runs, err
}

// weigh adds a large model to the tables of memory. Belay runs the program that another process compiled.
func (b *bench) weigh(ctx context.Context, running, compiling *table, dir string) (err error) {
	start := startRequest(dir, b.threads[0])
	file, err := os.Stat(start.Model)
	if err != nil || file.Size() < leastForMemory {
		return err
	}
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	compile, compiled := start, start
	compile.Do, compile.Output = "compile", filepath.Join(scratch, "model.belay")
	compiled.Model = compile.Output

	var g group
	defer g.close(&err)
	g.add(ours(ctx))
	g.add(ours(ctx))
	g.add(b.peer(ctx))
	if g.err != nil {
		return g.err
	}
	run := request{Do: "run"}
	for i, requests := range [][]request{{compile}, {compiled, run, run}, {start, run, run}} {
		for _, r := range requests {
			if _, err := g.sides[i].ask(r); err != nil {
				return err
			}
		}
	}
	peaks, err := inTurn(g.sides, 1, request{Do: "memory"})
	if err != nil {
		return err
	}
	compiling.add(filepath.Base(dir), peaks[0], sample{float64(file.Size()) / megabyte})
	running.add(filepath.Base(dir), peaks[1], peaks[2])
	return nil
}
