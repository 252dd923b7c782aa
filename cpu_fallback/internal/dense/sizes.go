package dense

import "github.com/belay/belay/internal/kernel"

const (
	block     = kernel.Block
	word      = 4 // bytes of an accumulator
	blockSize = block * word
	cacheLine = 64

	// The caches that tiles are sized for, less room for what else passes through them.
	nearCache = 24 << 10
	farCache  = 400 << 10

	// maxStaged bounds a tile, and with it the offsets in tables. What needs more is left to the plain evaluator.
	maxStaged = 1 << 28
)

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(n, unit int) int { return ceilDiv(n, unit) * unit }

// evenly returns the size of the parts when n is cut into as few equal parts of at most limit as there can be.
func evenly(n, limit int) int { return ceilDiv(n, ceilDiv(n, limit)) }

// pitch returns a distance between rows of n bytes that spreads them over all the sets of a cache.
func pitch(n int) int { return (ceilDiv(n, cacheLine) | 1) * cacheLine }

// nanoseconds estimates the time of so many multiply-adds and results, each counted in vectors.
func nanoseconds(products, results int) int { return products/6 + results }
