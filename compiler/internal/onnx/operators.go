package onnx

import (
	"maps"
	"slices"
)

// Operators returns, sorted, the operators that can be imported from the default domain and from com.microsoft.
func Operators() (standard, microsoft []string) {
	return slices.Sorted(maps.Keys(standardRules())), slices.Sorted(maps.Keys(microsoftRules))
}
