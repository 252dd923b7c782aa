// Package soc describes the Ascend chips: their names, their limits, and the kernels that each has.
package soc

import (
	_ "embed"
	"fmt"
	"sync"

	"github.com/belay/belay/tensor"
)

// Family is a line of products whose chips have the same kernels and numerics.
type Family string

// The families, oldest first.
const (
	Ascend310B Family = "310B"
	Ascend310P Family = "310P"
	Ascend910  Family = "910"
	A2         Family = "A2"
	A3         Family = "A3"
	Ascend950  Family = "950"
)

// Families returns the six families.
func Families() []Family { return []Family{Ascend310B, Ascend310P, Ascend910, A2, A3, Ascend950} }

// Product returns the name under which the family is sold.
func (f Family) Product() string {
	return map[Family]string{
		Ascend310B: "Atlas 200I/500 A2", Ascend310P: "Atlas inference series", Ascend910: "Atlas training series",
		A2: "Atlas A2", A3: "Atlas A3", Ascend950: "Ascend 950PR/950DT",
	}[f]
}

// Default is the chip that is simulated where none is named.
const Default = "Ascend310P3"

// Chip is one of atc's targets. Its figures are those that Huawei's compiler assumes, not measurements.
type Chip struct {
	Name      string // as atc's --soc_version has it
	Family    Family
	CubeCores int
	Vectors   int // vector units
	CubeMHz   int
	Memory    int64 // in bytes; 0 where none is published
}

func (c *Chip) String() string { return c.Name }

// Saturates reports whether float16 results saturate (overflow to ±65504, NaN to 0) rather than follow IEEE.
func (c *Chip) Saturates() bool {
	return c.Family == Ascend310B || c.Family == Ascend310P || c.Family == Ascend910
}

// BFloat16 reports whether the chip computes in bfloat16.
func (c *Chip) BFloat16() bool { return c.Family == A2 || c.Family == A3 || c.Family == Ascend950 }

// CubeTakes reports whether the cube unit, which does matrix products and convolutions, takes such operands.
func (c *Chip) CubeTakes(dtype tensor.DType) bool {
	switch dtype {
	case tensor.Float16, tensor.Int8:
		return true
	case tensor.BFloat16:
		return c.BFloat16()
	case tensor.Float32:
		return c.Family != Ascend310P && c.Family != Ascend910
	}
	return false
}

// CubeBlock returns the m, k and n of the product that a cube core does in a cycle. Operands are padded to it.
func (c *Chip) CubeBlock(dtype tensor.DType) (m, k, n int) { return 16, 32 / max(dtype.Size(), 1), 16 }

// PeakRate returns the operations a second of all cube cores together. A multiply-add counts as two.
func (c *Chip) PeakRate(dtype tensor.DType) float64 {
	m, k, n := c.CubeBlock(dtype)
	return float64(2*m*k*n*c.CubeCores) * float64(c.CubeMHz) * 1e6
}

// VectorRate returns the elements a second of all vector units together. Each takes 256 bytes in a cycle of the
// cube's clock, and nothing narrower than 16 bits is faster.
func (c *Chip) VectorRate(dtype tensor.DType) float64 {
	return float64(256/max(dtype.Size(), 2)*c.Vectors) * float64(c.CubeMHz) * 1e6
}

//go:embed chips.txt
var chipTable string

// All returns every chip. The caller must not change them.
func All() []*Chip { return chips() }

var chips = sync.OnceValue(func() []*Chip {
	var all []*Chip
	for line := range lines(chipTable) {
		row := cells(line)
		c := &Chip{}
		if _, err := fmt.Sscan(row[0], &c.Name, &c.Family, &c.CubeCores, &c.Vectors, &c.CubeMHz,
			&c.Memory); err != nil {
			panic(err)
		}
		all = append(all, c)
	}
	return all
})
