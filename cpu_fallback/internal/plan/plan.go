// Package plan turns a graph and the shapes of its inputs into a list of instructions over planned memory,
// and runs it.
//
// A routine is a graph that is planned anew for each set of shapes: the model, the body of an If or a Loop,
// or a region whose shapes depend on data. Planning specialises the graph, wraps what is not static in
// opaque operators, runs the tuned passes, prepares a step for each node and places the values in an arena.
// Plans never change, and all that a run writes belongs to its Runner.
package plan

import (
	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
)

// A plan computes a routine's results for one signature of its arguments.
//
// It reaches memory through numbered cells: the arena, then one for each argument, one for each result,
// and one for each value that is not static.
type plan struct {
	signature    string
	instructions []instruction
	results      []result
	cells        int
	arena        int // bytes
	scratch      int // bytes for each worker
	weight       int // about the bytes that the plan itself holds
}

const (
	noCell    = -1
	arenaCell = 0
	firstArg  = 1
)

// An instruction is a step on static memory, or else a task.
type instruction struct {
	step    func(*step.Frame) error
	in, out []span
	shared  span

	task              task
	operands, results []slot
	release           []int // cells that are not read again

	origin ir.Origin
}

// A task is an instruction that works on whole values, whose shapes it may learn only as it runs.
type task interface {
	// run sets each result. It may use the memory that it finds there, and else gives memory that
	// nothing else refers to.
	run(a *activation, operands, results []value) error
}

// A span is bytes lo to hi-1 of a cell or, with noCell, a constant's.
type span struct {
	cell, lo, hi int
	constant     []byte
}

// A slot is where a whole value is found.
type slot struct {
	span
	fixed   value // without its data
	dynamic bool  // the cell holds the value, and the rest of the slot is unset
}

// A result says how one of a plan's outputs reaches the caller.
type result struct {
	slot
	delivery delivery
}

type delivery uint8

const (
	copied  delivery = iota
	written          // computed in the caller's memory
	given            // its memory, the plan's own or donated to it, becomes the caller's
)
