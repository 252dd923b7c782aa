//go:build !linux || !(amd64 || arm64)

package dl

import "errors"

// Available reports whether this platform can call CANN.
const Available = false

func open(string) (uintptr, error) { return 0, errors.ErrUnsupported }

func bind(any, uintptr, string) bool { return false }
