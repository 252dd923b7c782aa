package tensor

import (
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/onnxpb"
)

// WritePB writes a value as ONNX's TensorProto, SequenceProto or OptionalProto.
func WritePB(w io.Writer, v Named) error {
	var message proto.Message
	switch value := v.Value.(type) {
	case *Tensor:
		message = tensorToProto(v.Name, value)
	case *Sequence:
		message = sequenceToProto(v.Name, value)
	case *Optional:
		optional := &onnxpb.OptionalProto{Name: &v.Name, ElemType: onnxpb.ElemKind_UNDEFINED.Enum()}
		switch held := value.Value.(type) {
		case *Tensor:
			optional.ElemType, optional.TensorValue = onnxpb.ElemKind_TENSOR.Enum(), tensorToProto("", held)
		case *Sequence:
			optional.ElemType, optional.SequenceValue = onnxpb.ElemKind_SEQUENCE.Enum(), sequenceToProto("", held)
		case *Optional:
			return fault.Unsupported("an optional cannot hold an optional")
		}
		message = optional
	default:
		return fault.Invalid("%q has no value to write", v.Name)
	}
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func tensorToProto(name string, t *Tensor) *onnxpb.TensorProto {
	return onnxpb.NewTensor(name, t.dtype, t.shape, t.data, t.strings)
}

func sequenceToProto(name string, s *Sequence) *onnxpb.SequenceProto {
	p := &onnxpb.SequenceProto{Name: &name, ElemType: onnxpb.ElemKind_TENSOR.Enum()}
	for _, t := range s.Tensors {
		p.TensorValues = append(p.TensorValues, tensorToProto("", t))
	}
	return p
}

func decodePB(data []byte, like Value) (Named, error) {
	switch like.(type) {
	case *Tensor:
		return decodeTensorPB(data)
	case *Sequence:
		return decodeSequencePB(data)
	case *Optional:
		return decodeOptionalPB(data)
	}
	asTensor, err := decodeTensorPB(data)
	if err == nil {
		return asTensor, nil
	}
	if v, err := decodeSequencePB(data); err == nil {
		return v, nil
	}
	if v, err := decodeOptionalPB(data); err == nil {
		return v, nil
	}
	return Named{}, err
}

func decodeTensorPB(data []byte) (Named, error) {
	var p onnxpb.TensorProto
	if err := onnxpb.Unmarshal(data, &p); err != nil || p.DataType == nil {
		return Named{}, fault.Invalid("this is not a whole .npy, .npz or TensorProto (.pb) file")
	}
	t, err := tensorFromProto(&p)
	return Named{p.GetName(), t}, err
}

func decodeSequencePB(data []byte) (Named, error) {
	var p onnxpb.SequenceProto
	if !unmarshalExactly(data, &p) {
		return Named{}, fault.Invalid("this is not a whole SequenceProto (.pb) file")
	}
	s, err := sequenceFromProto(&p)
	return Named{p.GetName(), s}, err
}

func decodeOptionalPB(data []byte) (Named, error) {
	var p onnxpb.OptionalProto
	if !unmarshalExactly(data, &p) {
		return Named{}, fault.Invalid("this is not a whole OptionalProto (.pb) file")
	}
	optional := &Optional{}
	var err error
	switch {
	case p.TensorValue != nil:
		optional.Value, err = tensorFromProto(p.GetTensorValue())
	case p.SequenceValue != nil:
		optional.Value, err = sequenceFromProto(p.GetSequenceValue())
	}
	return Named{p.GetName(), optional}, err
}

// unmarshalExactly reports whether data is a message of m's kind with no other fields.
func unmarshalExactly(data []byte, m proto.Message) bool {
	return onnxpb.Unmarshal(data, m) == nil && len(m.ProtoReflect().GetUnknown()) == 0
}

func sequenceFromProto(p *onnxpb.SequenceProto) (*Sequence, error) {
	if kind := p.GetElemType(); kind != onnxpb.ElemKind_TENSOR && kind != onnxpb.ElemKind_UNDEFINED ||
		p.SequenceValues != nil {
		return nil, fault.Unsupported("the sequence holds something other than tensors")
	}
	s := &Sequence{}
	for _, element := range p.GetTensorValues() {
		t, err := tensorFromProto(element)
		if err != nil {
			return nil, err
		}
		if s.Tensors != nil && t.dtype != s.DType {
			return nil, fault.Invalid("the sequence holds both %v and %v", s.DType, t.dtype)
		}
		s.DType, s.Tensors = t.dtype, append(s.Tensors, t)
	}
	return s, nil
}

func tensorFromProto(p *onnxpb.TensorProto) (*Tensor, error) {
	t := &Tensor{dtype: DType(p.GetDataType()), shape: p.Shape()}
	count, err := Count(t.shape)
	switch {
	case err != nil:
	case int32(t.dtype) != p.GetDataType() || !t.dtype.Valid():
		err = fault.Invalid("%d is not an element type", p.GetDataType())
	case p.GetDataLocation() == onnxpb.TensorProto_EXTERNAL:
		err = fault.Unsupported("the tensor keeps its elements in another file; save it with them inside")
	case t.dtype == String:
		t.strings, err = p.Strings(count)
	default:
		t.data, err = p.Elements(t.dtype, count)
	}
	return t, err
}
