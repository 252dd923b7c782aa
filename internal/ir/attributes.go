package ir

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/belay/belay/tensor"
)

// An operator's attributes are its exported fields, but those tagged `ir:"-"`. The fields of an embedded struct
// count as its own, and so do the entries of a map.

// Describe returns op's name with the attributes that are set, as in Softmax<Axis=1>.
// Operators that are described alike are equal.
func Describe(op Op) string {
	var set []string
	for _, field := range attributeFields(reflect.TypeOf(op)) {
		v := reflect.ValueOf(op).FieldByIndex(field.Index)
		if v.Kind() != reflect.Map {
			if text := formatAttribute(v); text != formatAttribute(reflect.Zero(v.Type())) {
				set = append(set, field.Name+"="+text)
			}
			continue
		}
		entries := map[string]string{}
		for key, entry := range v.Seq2() {
			entries[key.String()] = formatAttribute(entry)
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			set = append(set, name+"="+entries[name])
		}
	}
	if len(set) == 0 {
		return op.Name()
	}
	return op.Name() + "<" + strings.Join(set, ", ") + ">"
}

func attributeFields(t reflect.Type) []reflect.StructField {
	if t.Kind() != reflect.Struct {
		return nil
	}
	if fields, ok := fieldsByType.Load(t); ok {
		return fields.([]reflect.StructField)
	}
	fields := slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Anonymous && f.Type.Kind() == reflect.Struct || !f.IsExported() || f.Tag.Get("ir") == "-"
	})
	fieldsByType.Store(t, fields)
	return fields
}

// fieldsByType keeps the results of attributeFields, which nobody changes.
var fieldsByType sync.Map

func formatAttribute(v reflect.Value) string {
	switch value := v.Interface().(type) {
	case Type, tensor.DType:
		return fmt.Sprint(value)
	}
	switch v.Kind() {
	case reflect.Interface:
		if !v.IsNil() {
			return formatAttribute(v.Elem())
		}
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Float32, reflect.Float64:
		text := strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
		if !strings.ContainsAny(text, ".eIN") {
			text += ".0"
		}
		return text
	case reflect.Slice:
		return "[" + formatEach(v.Len(), v.Index) + "]"
	case reflect.Struct:
		fields := attributeFields(v.Type())
		return "{" + formatEach(len(fields), func(i int) reflect.Value { return v.FieldByIndex(fields[i].Index) }) + "}"
	}
	return fmt.Sprint(v.Interface())
}

func formatEach(count int, item func(int) reflect.Value) string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = formatAttribute(item(i))
	}
	return strings.Join(texts, ",")
}

// attributes returns the prototype with the attributes that follow.
func (r *reader) attributes(prototype Op) Op {
	if !r.accept("<") {
		return prototype
	}
	op := reflect.New(reflect.TypeOf(prototype)).Elem()
	op.Set(reflect.ValueOf(prototype))
	fields := attributeFields(op.Type())
	open := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Type.Kind() == reflect.Map })
	if open >= 0 {
		op.FieldByIndex(fields[open].Index).Set(reflect.MakeMap(fields[open].Type))
	}
	r.list(">", func() {
		name := r.next()
		r.expect("=")
		if i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Name == name }); i >= 0 {
			r.attribute(op.FieldByIndex(fields[i].Index))
			return
		}
		r.require(open >= 0, "%s has no attribute %s", prototype.Name(), name)
		entry := reflect.New(r.guessType(r.at)).Elem()
		r.attribute(entry)
		op.FieldByIndex(fields[open].Index).SetMapIndex(reflect.ValueOf(name), entry)
	})
	return op.Interface().(Op)
}

func (r *reader) attribute(v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *Type:
		*target = r.valueType()
		return
	case *tensor.DType:
		*target = r.dtype()
		return
	}
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(parsed(r, strconv.ParseBool))
	case v.Kind() == reflect.String:
		v.SetString(parsed(r, strconv.Unquote))
	case v.CanInt():
		v.SetInt(r.integer(v.Type().Bits()))
	case v.CanUint():
		v.SetUint(r.unsigned(v.Type().Bits()))
	case v.CanFloat():
		v.SetFloat(r.float(v.Type().Bits()))
	case v.Kind() == reflect.Slice:
		r.expect("[")
		r.list("]", func() {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			r.attribute(v.Index(v.Len() - 1))
		})
	default:
		r.require(v.Kind() == reflect.Struct, "an attribute of type %v has no text", v.Type())
		r.expect("{")
		for _, field := range attributeFields(v.Type()) {
			r.attribute(v.FieldByIndex(field.Index))
			r.accept(",")
		}
		r.expect("}")
	}
}

// guessType tells the type of a map's entry by its text, which starts at the given token.
func (r *reader) guessType(at int) reflect.Type {
	text := r.tokens[at].text
	_, notInteger := strconv.Atoi(text)
	_, notFloat := strconv.ParseFloat(text, 32)
	switch {
	case text == "[" && at < r.at+2:
		return reflect.SliceOf(r.guessType(at + 1))
	case text == "]" || notInteger == nil:
		return reflect.TypeFor[int]()
	case notFloat == nil:
		return reflect.TypeFor[float32]()
	case text == "true" || text == "false":
		return reflect.TypeFor[bool]()
	case strings.HasPrefix(text, `"`):
		return reflect.TypeFor[string]()
	}
	return reflect.TypeFor[tensor.DType]()
}
