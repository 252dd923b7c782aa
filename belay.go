// Package belay compiles ONNX models for Huawei's Ascend NPUs, and runs them: on a simulator whose results are
// the same, bit for bit, on every host; on the CPU; or on a card.
//
// [Compile] makes a [Program], [Program.Load] puts it on a backend, and [Session.Run] runs it.
// [Verify] holds the outputs to those that [WriteGolden] stored.
package belay

import "github.com/belay/belay/internal/fault"

// The kinds of error, told apart with errors.Is. An error of none of them comes from the system, such as a file
// that cannot be read, or from a context.
var (
	// ErrInvalid means that a model, an input or an option is wrong.
	ErrInvalid = fault.ErrInvalid
	// ErrUnsupported means that a model is valid, but beyond belay or one of its limits.
	ErrUnsupported = fault.ErrUnsupported
	// ErrInternal means a bug in belay.
	ErrInternal = fault.ErrInternal
)
