package ge

import "github.com/belay/belay/tensor"

// Numbering is one of GE's two ways to number the element types.
type Numbering int

// The numberings.
const (
	InAttributes  Numbering = iota // ge::DataType, which is also AscendCL's aclDataType
	InDescriptors                  // that of the tensor descriptors in a .air file
)

// typeNumbers is indexed by type, and is zero for those that GE lacks.
var typeNumbers = [...][2]int{
	tensor.Float32: {0, 1}, tensor.Float16: {1, 2}, tensor.Int8: {2, 3}, tensor.Int32: {3, 7},
	tensor.Uint8: {4, 4}, tensor.Int16: {6, 5}, tensor.Uint16: {7, 6}, tensor.Uint32: {8, 9},
	tensor.Int64: {9, 8}, tensor.Uint64: {10, 10}, tensor.Float64: {11, 12}, tensor.Bool: {12, 11},
	tensor.Complex64: {16, 16}, tensor.Complex128: {17, 17}, tensor.BFloat16: {27, 27},
	tensor.Float8E5M2: {35, 34}, tensor.Float8E4M3FN: {36, 35},
}

// Number returns the number of dtype, if it is a type that belay exchanges with GE.
func (n Numbering) Number(dtype tensor.DType) (int, bool) {
	if int(dtype) >= len(typeNumbers) {
		return 0, false
	}
	return typeNumbers[dtype][n], typeNumbers[dtype] != [2]int{}
}

// DType returns the type that has the number, or Undefined.
func (n Numbering) DType(number int) tensor.DType {
	for dtype, numbers := range typeNumbers {
		if numbers[n] == number && numbers != [2]int{} {
			return tensor.DType(dtype)
		}
	}
	return tensor.Undefined
}
