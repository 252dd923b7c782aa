// Package fault defines the three kinds of error that belay reports.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// The kinds, told apart with errors.Is. They add no words to a message.
var (
	ErrInvalid     = errors.New("invalid model or input")
	ErrUnsupported = errors.New("unsupported feature")
	ErrInternal    = errors.New("internal fault")
)

type kinded struct {
	kind  error
	cause error
}

func (e *kinded) Error() string   { return e.cause.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.cause} }

// Invalid reports that what the user gave is wrong. It formats as fmt.Errorf.
func Invalid(format string, args ...any) error {
	return &kinded{ErrInvalid, fmt.Errorf(format, args...)}
}

// Unsupported reports that what the user gave is valid, but beyond belay or one of its limits.
func Unsupported(format string, args ...any) error {
	return &kinded{ErrUnsupported, fmt.Errorf(format, args...)}
}

// Internal reports a bug in belay.
func Internal(format string, args ...any) error {
	return &kinded{ErrInternal, fmt.Errorf("internal fault, please report it: "+format, args...)}
}

// Panic is the cause of an internal fault that began as a panic.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprint(p.Value) }

// Recover, when deferred, turns a panic into an internal fault in *err.
func Recover(err *error) {
	if r := recover(); r != nil {
		*err = FromPanic(r)
	}
}

// FromPanic returns the internal fault for a value that recover has just returned.
func FromPanic(r any) error {
	return Internal("%w", &Panic{Value: r, Stack: debug.Stack()})
}
