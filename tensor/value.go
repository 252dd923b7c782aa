package tensor

import "fmt"

// Value is what a model takes or gives: a *Tensor, a *Sequence or an *Optional.
type Value interface {
	fmt.Stringer
	isValue()
}

// Sequence is a list of tensors of one element type and any shapes.
type Sequence struct {
	DType   DType
	Tensors []*Tensor
}

// Optional is a *Tensor, a *Sequence or, where Value is nil, nothing.
type Optional struct {
	Value Value
}

func (*Tensor) isValue()   {}
func (*Sequence) isValue() {}
func (*Optional) isValue() {}

func (s *Sequence) String() string { return fmt.Sprintf("sequence of %d %v", len(s.Tensors), s.DType) }

func (o *Optional) String() string {
	if o.Value == nil {
		return "empty optional"
	}
	return "optional " + o.Value.String()
}
