package soc

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// Engine is the part of a device that runs an operator.
type Engine uint8

// The engines, from worst to best.
const (
	None      Engine = iota
	AICPU            // general-purpose cores beside the AI Cores; slow
	AICore           // the cube and vector units
	Framework        // GE itself, which needs no kernel for the operator
)

func (e Engine) String() string { return [...]string{"none", "AI CPU", "AI Core", "GE"}[e] }

// TypeSet is a set of element types, written with a letter for each, as in NumPy.
type TypeSet string

// Unlisted stands where Huawei's tables list no types.
const Unlisted TypeSet = "*"

var letters = [...]byte{
	tensor.Float16: 'e', tensor.Float32: 'f', tensor.Float64: 'd', tensor.BFloat16: 'E', tensor.Bool: '?',
	tensor.Int8: 'b', tensor.Int16: 'h', tensor.Int32: 'i', tensor.Int64: 'l', tensor.Complex64: 'F',
	tensor.Uint8: 'B', tensor.Uint16: 'H', tensor.Uint32: 'I', tensor.Uint64: 'L', tensor.Complex128: 'D',
}

// Has reports whether dtype is in the set. Unlisted has all that have a letter.
func (s TypeSet) Has(dtype tensor.DType) bool {
	return int(dtype) < len(letters) && letters[dtype] != 0 &&
		(s == Unlisted || strings.IndexByte(string(s), letters[dtype]) >= 0)
}

// kernel is an implementation of an operator, with the types that each port takes.
type kernel struct {
	places          []string // families, or "cpu"
	inputs, outputs []string
}

//go:embed kernels.txt
var kernelTable string

var kernelsOf = ByOperator(kernelTable, func(rows [][]string) []kernel {
	return lists.Map(rows, func(row []string) kernel {
		return kernel{strings.Fields(row[0])[1:], strings.Fields(row[1]), strings.Fields(row[2])}
	})
})

// Engine returns the best engine, up to limit, that has a kernel for a GE operator, given the types on each
// port of its prototype (Undefined on one that is not connected).
func (c *Chip) Engine(operator string, inputs, outputs []tensor.DType, limit Engine) Engine {
	family := c.Family
	if family == Ascend950 {
		family = A3 // the published list for the 950 is partial, and has no types
	}
	best := None
	for _, k := range kernelsOf(operator) {
		engine, unlisted := AICPU, Unlisted
		if slices.Contains(k.places, string(family)) {
			engine, unlisted = AICore, c.vectorTypes()
		} else if k.places[0] != "cpu" {
			continue
		}
		if engine <= limit && takes(k.inputs, inputs, unlisted) && takes(k.outputs, outputs, unlisted) {
			best = max(best, engine)
		}
	}
	return best
}

// vectorTypes is what we infer of the AI Core kernels that choose their types while they are compiled.
func (c *Chip) vectorTypes() TypeSet {
	if c.BFloat16() {
		return "efEbBil?"
	}
	return "efbBil?"
}

func takes(ports []string, dtypes []tensor.DType, unlisted TypeSet) bool {
	for i, dtype := range dtypes {
		set := unlisted
		if i < len(ports) && TypeSet(ports[i]) != Unlisted {
			set = TypeSet(ports[i])
		}
		if dtype != tensor.Undefined && !set.Has(dtype) {
			return false
		}
	}
	return true
}
