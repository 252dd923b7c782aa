// Package lists has the few functions on slices that the standard library lacks. Each returns a new slice,
// which is never nil.
package lists

// Map returns f of each element.
func Map[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

// Convert returns the integers in another type.
func Convert[To, From int | int32 | int64](from []From) []To {
	return Map(from, func(n From) To { return To(n) })
}

// Pick returns the elements at the given positions.
func Pick[T any](from []T, positions []int) []T {
	return Map(positions, func(at int) T { return from[at] })
}

// Range returns first, first+1, ... up to but without end.
func Range(first, end int) []int {
	numbers := make([]int, max(end-first, 0))
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
