//go:build !linux && !darwin

package cpu_fallback

import "math"

func addressSpace() uint64 { return math.MaxUint64 }
