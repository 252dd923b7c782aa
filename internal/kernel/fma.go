package kernel

import "math"

// Block is the number of lanes of the widest instruction set, and the number of partial sums in a reduction.
const Block = 16

// FMA returns a*b + c, rounded once. float32(math.FMA(...)) would round twice.
func FMA(a, b, c float32) float32 {
	product := float64(float64(a) * float64(b)) // exact
	sum := product + float64(c)
	// A second rounding matters only from halfway between two float32 values, or below the normal range.
	const dropped = 1<<29 - 1
	if bits := math.Float64bits(sum); bits&dropped == 1<<28 || bits<<1 < (1023-126)<<53 {
		sum = roundToOdd(product, float64(c))
	}
	return float32(sum)
}

// roundToOdd returns a + b if float64 holds it, and otherwise the neighbour whose last bit is set.
func roundToOdd(a, b float64) float64 {
	sum, lost := twoSum(a, b)
	bits := math.Float64bits(sum)
	switch {
	case lost == 0 || bits&1 == 1:
		return sum
	case lost > 0 == (sum > 0):
		return math.Float64frombits(bits + 1)
	}
	return math.Float64frombits(bits - 1)
}

// twoSum returns a + b, rounded, and what the rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}
