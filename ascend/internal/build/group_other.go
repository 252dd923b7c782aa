//go:build !linux

package build

import (
	"errors"
	"os/exec"
)

// runGroup is never reached, as no installation is found here.
func runGroup(*exec.Cmd) error { return errors.ErrUnsupported }
