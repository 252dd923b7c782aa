// Belay compiles ONNX models for Huawei's Ascend NPUs, and runs them on a bit-exact simulator or on a card.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay/belay/ascend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/toolkit"
)

// The exit codes.
const (
	exitFailure = 1 // a refusal, a failure or a failed check
	exitUsage   = 2 // a wrong command line
)

// grace is how long a command has to tidy up once it is interrupted or out of time. Those that write files or
// run models stop well within it; a compiler pass does not look at the context, and has nothing to tidy.
const grace = 3 * time.Second

func main() {
	if toolkit.IsATC(os.Args[0]) {
		os.Exit(toolkit.ATC(os.Args[1:], os.Stdout))
	}
	os.Exit(execute(os.Args[1:]))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "belay",
		Short: "Compile ONNX models for Ascend NPUs, and test them without a card",
		Long: `belay compiles ONNX models for Huawei's Ascend NPUs (the Atlas products). It runs what it compiled on a
card, or on a simulator whose results are the same, bit for bit, on every host.

MODEL is a .onnx file, a compiled .belay program, or a .air graph.`,
		Example: `  belay demo
  belay compile model.onnx --soc Ascend310P3 -o model.belay
  belay verify model.belay --input x.npy --golden golden --update`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		demoCommand(),
		compileCommand(),
		runCommand(),
		verifyCommand(),
		benchCommand(),
		checkCommand(),
		inspectCommand(),
		compareCommand(),
		tuneCommand(),
		simToolkitCommand(),
		doctorCommand(),
		selftestCommand(),
		optCommand(),
		atcCommand(),
	)
	timeout := root.PersistentFlags().Duration("timeout", 0, "give up after this `long`, such as 30s or 5m")
	for _, command := range root.Commands() {
		work := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			if err := supervise(cmd, *timeout, func() error { return work(cmd, args) }); err != nil {
				return failure{err}
			}
			return nil
		}
	}
	return root
}

// version returns what the go tool recorded: a release's tag, or a commit's pseudo-version.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// failure is an error of a command that cobra has accepted. Any other error is cobra's, and so one of usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func execute(args []string) int {
	root := newRoot()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, paint(os.Stderr, red, "belay:"), printableLines(err.Error()))
	_, accepted := errors.AsType[failure](err)
	if _, misused := errors.AsType[usageError](err); accepted && !misused {
		return exitFailure
	}
	fmt.Fprintf(os.Stderr, "See %s --help.\n", cmd.CommandPath())
	return exitUsage
}

// supervise does a command's work under a context that a signal or the timeout ends.
func supervise(cmd *cobra.Command, timeout time.Duration, work func() error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if timeout < 0 {
		return usagef("--timeout is %v, want a positive time", timeout)
	} else if timeout > 0 {
		ctx, stop = context.WithTimeoutCause(ctx, timeout, fault.Unsupported("past the limit of %v set by --timeout",
			timeout))
		defer stop()
	}
	cmd.SetContext(ctx)
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer fault.Recover(&err)
		err = errors.Join(work(), ascend.Finalize())
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return context.Cause(ctx)
	}
}
