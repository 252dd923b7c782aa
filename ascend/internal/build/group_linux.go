package build

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runGroup runs a command in a process group of its own, and ends whatever is left of the group afterwards.
// atc is a script round a program that starts many more.
func runGroup(cmd *exec.Cmd) error {
	// The signal for the parent's death is sent when this thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails if none is left
	return err
}
