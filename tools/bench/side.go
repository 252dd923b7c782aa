package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

//go:embed peer.py
var peerSource string

// A request is one line to a worker, which answers with one number.
type request struct {
	// Do is one of:
	//	wait     nothing but 0, once the process is up
	//	start    load Model and run it once on the inputs in Data; the milliseconds that took
	//	run      run it again for Seconds; the median of the milliseconds
	//	compile  compile Model to Output, for the shapes in Data; the milliseconds (belay alone)
	//	memory   the peak of the resident megabytes so far (Linux alone)
	Do                  string
	Model, Data, Output string
	Threads             int
	Seconds             float64
}

// A side is a worker in a process of its own, so that neither runtime's threads or memory touch the other's.
type side struct {
	name    string
	command *exec.Cmd
	stdin   io.WriteCloser
	answers *json.Decoder
}

func startSide(name string, command *exec.Cmd) (*side, error) {
	command.Stderr = os.Stderr
	stdin, errIn := command.StdinPipe()
	stdout, errOut := command.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	return &side{name, command, stdin, json.NewDecoder(stdout)}, command.Start()
}

func (b *bench) peer(ctx context.Context) (*side, error) {
	return startSide("onnxruntime", exec.CommandContext(ctx, b.python, "-c", peerSource))
}

func ours(ctx context.Context, environment ...string) (*side, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, self, workerFlag)
	command.Env = append(os.Environ(), environment...)
	return startSide("belay", command)
}

func (s *side) ask(r request) (answer float64, err error) {
	if err = json.NewEncoder(s.stdin).Encode(r); err == nil {
		err = s.answers.Decode(&answer)
	}
	if err != nil {
		return 0, fmt.Errorf("%s did not answer %q: %w", s.name, r.Do, err)
	}
	return answer, nil
}

func (s *side) close() error { return errors.Join(s.stdin.Close(), s.command.Wait()) }

// inTurn asks each side in each round, and returns the answers by side.
func inTurn(sides []*side, rounds int, r request) ([]sample, error) {
	samples := make([]sample, len(sides))
	for range rounds {
		for i, s := range sides {
			answer, err := s.ask(r)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], answer)
		}
	}
	return samples, nil
}
