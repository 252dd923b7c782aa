package ir

import (
	"errors"

	"github.com/belay/belay/internal/fault"
)

// abort unwinds from a rule to the nearest Try, as a parser bails out. So rules compose as
// expressions, and no panic leaves Build, Rewrite, Parse or Verify.
type abort struct{ err error }

// Abort ends the building of a graph with err. It may be called only under Build, Rewrite or Try.
func Abort(err error) { panic(abort{err}) }

// Require aborts with an invalid-model error unless ok.
// Its arguments are allocated even where ok holds, so a check that every node passes through calls Abort instead.
func Require(ok bool, format string, args ...any) {
	if !ok {
		Abort(fault.Invalid(format, args...))
	}
}

// Try calls f, and returns the error that it aborts with. A panic becomes an internal fault.
func Try(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			err = fault.FromPanic(r)
		}
	}()
	f()
	return nil
}

// NodeError is an error tied to a node of the user's model.
type NodeError struct {
	Origin Origin
	Err    error
}

func (e *NodeError) Error() string { return e.Origin.String() + ": " + e.Err.Error() }
func (e *NodeError) Unwrap() error { return e.Err }

// Blame ties err to the node, unless it is nil or already tied to one.
func (o Origin) Blame(err error) error {
	if _, tied := errors.AsType[*NodeError](err); tied || err == nil || o == (Origin{}) {
		return err
	}
	return &NodeError{o, err}
}
