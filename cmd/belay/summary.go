package main

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"

	"github.com/belay/belay/internal/golden"
	"github.com/belay/belay/tensor"
)

// maxShown is the number of elements up to which a summary shows them all.
const maxShown = 8

// summary describes an output.
type summary struct {
	Name   string    `json:"name"`
	Type   string    `json:"type"`
	Shape  []int     `json:"shape,omitzero"`
	SHA256 string    `json:"sha256,omitempty"` // of the elements' bytes
	Top    [][]class `json:"top,omitempty"`    // for each sample
	*statistics
	text string
}

// statistics are of the finite elements.
type statistics struct {
	Min       number `json:"min"`
	Max       number `json:"max"`
	Mean      number `json:"mean"`
	NonFinite int    `json:"non_finite"`
}

func summarise(output tensor.Named) summary {
	s := summary{Name: output.Name, Type: output.Value.String()}
	t, ok := output.Value.(*tensor.Tensor)
	if !ok {
		return s
	}
	s.Shape = append([]int{}, t.Shape()...)
	if t.DType() != tensor.String {
		s.SHA256 = digest(t)
	}
	if t.DType().IsFloat() || t.DType().IsInteger() || t.DType() == tensor.Bool {
		s.statistics = measure(t)
	}
	if s.text = leading(t); t.Len() > maxShown && s.statistics != nil {
		s.text = fmt.Sprintf("min %.6g  max %.6g  mean %.6g", s.Min, s.Max, s.Mean)
		if s.NonFinite > 0 {
			s.text += fmt.Sprintf("  (%d are NaN or infinite)", s.NonFinite)
		}
	}
	return s
}

func digest(t *tensor.Tensor) string { return fmt.Sprintf("%x", sha256.Sum256(t.Bytes())) }

func measure(t *tensor.Tensor) *statistics {
	s := &statistics{Min: number(math.Inf(1)), Max: number(math.Inf(-1))}
	for i := range t.Len() {
		if x := t.Float(i); math.IsNaN(x) || math.IsInf(x, 0) {
			s.NonFinite++
		} else {
			s.Min, s.Max, s.Mean = min(s.Min, number(x)), max(s.Max, number(x)), s.Mean+number(x)
		}
	}
	s.Mean /= number(t.Len() - s.NonFinite)
	return s
}

func leading(t *tensor.Tensor) string {
	var elements []string
	for i := range min(t.Len(), maxShown) {
		elements = append(elements, golden.Element(t, i))
	}
	if t.Len() > maxShown {
		elements = append(elements, "...")
	}
	return "[" + strings.Join(elements, " ") + "]"
}
