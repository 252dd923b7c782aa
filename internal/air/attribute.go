package air

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/air/airpb"
	"github.com/belay/belay/internal/ge"
	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// Attributes of GE's own that are not in a prototype.
const (
	parentKey     = "_parent_node_index"
	outputNameKey = "_origin_output_tensor_name"
)

// Attributes that only belay reads. They tie the graph to the user's model, and change no result.
const (
	chipKey    = "_belay_chip"    // on the model: the chip that it was lowered for
	originKey  = "_belay_origin"  // on a node: the name and type of the model's node
	opsetKey   = "_belay_opset"   // on a node: that node's opset
	causeKey   = "_belay_cause"   // on an Assert: what its failure means
	tensorKey  = "_belay_tensor"  // on an output: the name of the model's tensor
	symbolsKey = "_belay_symbols" // on an input: the names of its unknown sizes
)

// newAttribute encodes a value of one of the types of ge.Attrs, a []string or a *airpb.Tensor.
func newAttribute(name string, value any) *airpb.Attribute {
	v := &airpb.Value{}
	switch value := value.(type) {
	case int:
		v.Kind = &airpb.Value_Int{Int: int64(value)}
	case float32:
		v.Kind = &airpb.Value_Float{Float: value}
	case bool:
		v.Kind = &airpb.Value_Bool{Bool: value}
	case string:
		v.Kind = &airpb.Value_Text{Text: []byte(value)}
	case tensor.DType:
		number, _ := ge.InAttributes.Number(value)
		v.Kind = &airpb.Value_Dtype{Dtype: int64(number)}
	case *airpb.Tensor:
		v.Kind = &airpb.Value_Tensor{Tensor: value}
	case []int:
		v.Kind = &airpb.Value_List{List: &airpb.List{Kind: airpb.List_INTS, Ints: lists.Convert[int64](value)}}
	case []string:
		texts := lists.Map(value, func(s string) []byte { return []byte(s) })
		v.Kind = &airpb.Value_List{List: &airpb.List{Kind: airpb.List_TEXTS, Texts: texts}}
	case [][]int:
		rows := lists.Map(value, func(row []int) *airpb.Table_Row {
			return &airpb.Table_Row{Ints: lists.Convert[int64](row)}
		})
		v.Kind = &airpb.Value_Table{Table: &airpb.Table{Rows: rows}}
	default:
		panic(fmt.Sprintf("air: attribute %s holds a %T", name, value))
	}
	return &airpb.Attribute{Name: name, Value: v}
}

// find returns the value of the last attribute of that name, or nil.
func find(attributes []*airpb.Attribute, name string) *airpb.Value {
	for _, a := range slices.Backward(attributes) {
		if a.GetName() == name {
			return a.GetValue()
		}
	}
	return nil
}

// lookup decodes an attribute. It returns nil for one that is absent, or that GE's loader would drop.
func lookup(attributes []*airpb.Attribute, name string) any {
	return decodeValue(find(attributes, name))
}

// attribute returns the value of an attribute, or zero if there is none of that type.
func attribute[T any](attributes []*airpb.Attribute, name string) T {
	value, _ := lookup(attributes, name).(T)
	return value
}

func decodeValue(v *airpb.Value) any {
	switch v := v.GetKind().(type) {
	case *airpb.Value_Int:
		return int(v.Int)
	case *airpb.Value_Float:
		return v.Float
	case *airpb.Value_Bool:
		return v.Bool
	case *airpb.Value_Text:
		return string(v.Text)
	case *airpb.Value_Dtype:
		return ge.InAttributes.DType(int(v.Dtype))
	case *airpb.Value_Tensor:
		return v.Tensor
	case *airpb.Value_Table:
		return lists.Map(v.Table.GetRows(), func(row *airpb.Table_Row) []int {
			return lists.Convert[int](row.GetInts())
		})
	case *airpb.Value_List:
		switch v.List.GetKind() {
		case airpb.List_UNSET:
		case airpb.List_INTS:
			return lists.Convert[int](v.List.GetInts())
		case airpb.List_TEXTS:
			return lists.Map(v.List.GetTexts(), func(s []byte) string { return string(s) })
		default:
			return fmt.Errorf("a list of kind %d", v.List.GetKind())
		}
	}
	return nil
}
