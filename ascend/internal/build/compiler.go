package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/belay/belay/ascend/internal/cann"
	"github.com/belay/belay/internal/om"
)

// Compiler is CANN's, reached by one of two routes. Either way it runs in a child process.
type Compiler struct {
	CANN  *cann.Installation
	UseGE bool   // call GE's libraries rather than run atc
	Cache string // a folder
}

// Name returns what messages call the compiler.
func (c *Compiler) Name() string {
	if c.UseGE {
		return "GE"
	}
	return "atc"
}

// Build returns the path of a job's .om file in the cache, compiling it if it is not there. Where the
// compiler ran and refused the job, the error is a *Failure. busy is called before the compiler is run or waited
// for, and its result afterwards.
func (c *Compiler) Build(ctx context.Context, job *Job, busy func() (done func())) (string, error) {
	key, err := job.key(c.Name() + " " + c.CANN.Identity())
	if err != nil {
		return "", err
	}
	cache := cache{filepath.Join(c.Cache, "om")}
	if path := cache.find(key); path != "" {
		return path, nil
	}
	defer busy()()
	return cache.fill(ctx, key, func() ([]byte, error) { return c.compile(ctx, job) })
}

func (c *Compiler) compile(ctx context.Context, job *Job) (file []byte, err error) {
	command := c.atcCommand
	if c.UseGE {
		command = c.geCommand
	}
	cmd, err := command(ctx, job)
	if err != nil {
		return nil, err
	}
	if cmd.Dir, err = os.MkdirTemp("", "belay-compile-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(cmd.Dir)
	if err := job.lay(cmd.Dir); err != nil {
		return nil, err
	}
	if err := c.run(ctx, cmd); err != nil {
		return nil, err
	}
	return c.collect(filepath.Join(cmd.Dir, outputFolder))
}

func (c *Compiler) atcCommand(ctx context.Context, job *Job) (*exec.Cmd, error) {
	atc, err := c.CANN.ATC()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, atc, "--framework=1", "--model="+modelFile, "--output="+outputStem)
	flags := job.flags()
	for _, name := range sortedKeys(flags) {
		cmd.Args = append(cmd.Args, "--"+name+"="+flags[name])
	}
	cmd.Env = c.CANN.Environ()
	return cmd, nil
}

// run logs to a file: a pipe would keep it waiting for any process that the compiler leaves behind.
func (c *Compiler) run(ctx context.Context, cmd *exec.Cmd) error {
	log, err := os.Create(filepath.Join(cmd.Dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	err = runGroup(cmd)
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s was stopped: %w", c.Name(), context.Cause(ctx))
	case err != nil && !errors.As(err, &exit):
		return fmt.Errorf("cannot run %s: %w", c.Name(), err)
	}
	output, err := os.ReadFile(log.Name())
	if err != nil {
		return err
	}
	if exit != nil || announcesFailure(output) {
		return newFailure(c.Name(), cmd.ProcessState.String(), string(output))
	}
	return nil
}

// collect returns the one .om file in a folder. Its name has a suffix such as _linux_x86_64 where the model
// holds code for the host.
func (c *Compiler) collect(folder string) ([]byte, error) {
	names, _ := fs.Glob(os.DirFS(folder), "*.om")
	if len(names) != 1 {
		return nil, fmt.Errorf("%s reported success, but wrote %d .om files rather than one", c.Name(), len(names))
	}
	file, err := os.ReadFile(filepath.Join(folder, names[0]))
	if err != nil {
		return nil, err
	}
	if err := om.Check(file); err != nil {
		return nil, fmt.Errorf("%s reported success, but what it wrote is unusable: %w", c.Name(), err)
	}
	if om.Simulated(file) != c.CANN.Simulated {
		return nil, fmt.Errorf("CANN in %s is a mixture: it and the .om file that its %s wrote are not both simulated "+
			"or both real", c.CANN.Root, c.Name())
	}
	return file, nil
}
