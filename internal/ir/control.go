package ir

import (
	"errors"
	"slices"

	"github.com/belay/belay/internal/fault"
)

// Structured is an operator that has bodies.
type Structured interface {
	Op

	// Parameters returns the types that each body is called with. It is asked first with no bodies, and
	// then with those just built, which are built again until the types stop widening.
	Parameters(inputs []*Value, bodies []Body) []Type
}

// Conditional is a structured operator that runs just one of its bodies.
type Conditional interface {
	Structured

	// Taken returns the body that will run and its arguments, if the inputs settle that.
	Taken(inputs []*Value) (body int, args []*Value, ok bool)

	// Trap builds a body that fails with cause if it runs, and has results of the given types.
	// It stands in for one that is invalid at these shapes, as the branch for another size may well be.
	Trap(b *Builder, cause error, results []Type) []*Value
}

// BodyFunc builds a body from its parameters, and returns its results. It may use any value of the
// enclosing graphs. It may be called several times, or not at all, and must not call Input or Output.
type BodyFunc func(b *Builder, params []*Value) []*Value

// maxBuilds bounds how often one body is built. Each loop around it whose types widen multiplies that.
const maxBuilds = 1024

// Control applies a structured operator. A conditional whose choice is known is replaced by that body.
func (b *Builder) Control(op Structured, inputs []*Value, funcs ...BodyFunc) []*Value {
	if conditional, ok := op.(Conditional); ok {
		if taken, args, ok := conditional.Taken(inputs); ok && taken < len(funcs) {
			origin := b.Origin
			results := funcs[taken](b, args)
			b.Origin = origin
			return results
		}
	}
	params := op.Parameters(inputs, nil)
	for round := 1; ; round++ {
		builds := max(b.builds, 1) * round
		if builds > maxBuilds {
			Abort(fault.Unsupported("loops are nested so deep, each changing the shape of a value that it carries, "+
				"that a body would be typed past the limit of %d times", maxBuilds))
		}
		bodies := b.bodies(op, params, funcs, builds)
		widened := slices.Clone(params)
		for i, t := range op.Parameters(inputs, bodies) {
			widened[i] = params[i].Join(t)
		}
		if slices.EqualFunc(params, widened, Type.Equal) {
			return b.emit(op, inputs, bodies)
		}
		params = widened
	}
}

func (b *Builder) bodies(op Structured, params []Type, funcs []BodyFunc, builds int) []Body {
	bodies, errs := make([]Body, len(funcs)), make([]error, len(funcs))
	for i, f := range funcs {
		bodies[i], errs[i] = b.body(params, builds, f)
	}
	conditional, canTrap := op.(Conditional)
	sound := slices.Index(errs, nil)
	for i, err := range errs {
		if cause := err; canTrap && sound >= 0 && errors.Is(cause, fault.ErrInvalid) {
			bodies[i], err = b.body(params, builds, func(b *Builder, _ []*Value) []*Value {
				return conditional.Trap(b, cause, Types(bodies[sound].Outputs))
			})
		}
		if err != nil {
			Abort(err)
		}
	}
	return bodies
}

func (b *Builder) body(params []Type, builds int, f BodyFunc) (Body, error) {
	inner := &Builder{
		Origin: b.Origin, Fold: b.Fold, scope: &scope{b.scope}, parent: b, builds: builds,
		captured: map[*Value]*Value{},
	}
	err := inner.Try(func() {
		args := make([]*Value, len(params))
		for i, t := range params {
			args[i] = inner.Input("", t)
		}
		for _, v := range f(inner, args) {
			inner.Output("", v)
		}
	})
	if err != nil {
		return Body{}, err
	}
	graph, live := prune(&inner.graph)
	body := Body{Graph: graph}
	graph.Inputs = slices.Clone(graph.Inputs[:len(params)])
	for _, outer := range inner.captures {
		if v := inner.captured[outer]; live[v] {
			graph.Inputs = append(graph.Inputs, v)
			body.Captures = append(body.Captures, outer)
		}
	}
	return body, nil
}
