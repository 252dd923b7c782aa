package plain

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay/belay/cpu_fallback/internal/step"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

func (e Evaluator) concatStrings(x, y *tensor.Tensor, shape ir.Shape) *tensor.Tensor {
	sizes, _ := shape.Ints()
	result, size := e.newTensor(tensor.String, sizes...), 0
	w := step.BroadcastWalk(sizes, step.Operand{Shape: x.Shape()}, step.Operand{Shape: y.Shape()})
	for i := range result.Strings() {
		at := w.At(i)
		left, right := x.Strings()[at[0]], y.Strings()[at[1]]
		size += len(left) + len(right)
		check(e.Reserve(size))
		result.Strings()[i] = left + right
	}
	return result
}

func (e Evaluator) splitStrings(op ops.StringSplit, x *tensor.Tensor) []*tensor.Tensor {
	parts, width := make([][]string, x.Len()), 0
	counts := e.newTensor(tensor.Int64, x.Shape()...)
	for i, text := range x.Strings() {
		most := len(text)
		if op.MaxSplits >= 0 {
			most = min(most, op.MaxSplits)
		}
		if op.Delimiter == "" {
			parts[i] = splitAtSpaces(text, most)
		} else {
			parts[i] = strings.SplitN(text, op.Delimiter, most+1)
		}
		tensor.Data[int64](counts)[i], width = int64(len(parts[i])), max(width, len(parts[i]))
	}
	result := e.newTensor(tensor.String, append(slices.Clone(x.Shape()), width)...)
	for i := range parts {
		copy(result.Strings()[i*width:], parts[i])
	}
	return []*tensor.Tensor{result, counts}
}

func splitAtSpaces(text string, splits int) (parts []string) {
	for text = strings.TrimSpace(text); text != ""; {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 || len(parts) == splits {
			end = len(text)
		}
		parts, text = append(parts, text[:end]), strings.TrimSpace(text[end:])
	}
	return parts
}

func normalizeStrings(op ops.StringNormalize, x *tensor.Tensor) *tensor.Tensor {
	fold := strings.ToLower
	if op.CaseSensitive {
		fold = func(word string) string { return word }
	}
	stop := map[string]bool{}
	for _, word := range op.StopWords {
		stop[fold(word)] = true
	}
	var kept []string
	for _, word := range x.Strings() {
		switch {
		case stop[fold(word)]:
		case op.Lower:
			kept = append(kept, strings.ToLower(word))
		case op.Upper:
			kept = append(kept, strings.ToUpper(word))
		default:
			kept = append(kept, word)
		}
	}
	if kept == nil {
		kept = []string{""}
	}
	shape := slices.Clone(x.Shape())
	shape[len(shape)-1] = len(kept)
	return tensor.Of(kept, shape...)
}

func (e Evaluator) matchStrings(op ops.RegexMatch, x *tensor.Tensor) *tensor.Tensor {
	pattern := regexp.MustCompile(op.Pattern) // the shape rule has accepted it
	pattern.Longest()
	result := e.newTensor(tensor.Bool, x.Shape()...)
	for i, text := range x.Strings() {
		check(e.Err())
		tensor.Data[bool](result)[i] = slices.Equal(pattern.FindStringIndex(text), []int{0, len(text)})
	}
	return result
}

func (e Evaluator) castStrings(op ops.Cast, x *tensor.Tensor) *tensor.Tensor {
	if x.DType() == op.To {
		return x
	}
	other := op.To
	if other == tensor.String {
		other = x.DType()
	}
	ir.Require(other.IsFloat() || other.IsInteger() || other == tensor.Bool, "cannot cast %v to %v", x.DType(), op.To)
	result := e.newTensor(op.To, x.Shape()...)
	for i := range x.Len() {
		if op.To == tensor.String {
			result.Strings()[i] = format(x, i)
		} else {
			number := parse(x.Strings()[i], op.To)
			newConverter(number.DType(), op, e.Saturate)(result.Bytes()[i*op.To.Size():][:op.To.Size()], number.Bytes())
		}
	}
	return result
}

// format writes element i in plain notation, with the fewest digits that read back the same.
func format(x *tensor.Tensor, i int) string {
	switch dtype := x.DType(); {
	case dtype.IsSigned():
		return strconv.FormatInt(x.Int(i), 10)
	case !dtype.IsFloat():
		return strconv.FormatUint(uint64(x.Int(i)), 10)
	case math.IsInf(x.Float(i), 1):
		return "INF"
	case math.IsInf(x.Float(i), -1):
		return "-INF"
	}
	return strconv.FormatFloat(x.Float(i), 'f', -1, ops.Wide(x.DType()).Bits())
}

// parse returns the number in text as a scalar that loses nothing on its way to the given type.
func parse(text string, to tensor.DType) *tensor.Tensor {
	trimmed, width := strings.TrimSpace(text), 64
	if n, err := strconv.ParseInt(trimmed, 10, 64); err == nil && !to.IsFloat() {
		return tensor.Of([]int64{n})
	}
	if n, err := strconv.ParseUint(trimmed, 10, 64); err == nil && !to.IsFloat() {
		return tensor.Of([]uint64{n})
	}
	if to == tensor.Float32 {
		width = 32
	}
	x, err := strconv.ParseFloat(trimmed, width)
	ir.Require(err == nil || errors.Is(err, strconv.ErrRange), "%.40q is not a number", text)
	return tensor.Of([]float64{x})
}

func (e Evaluator) countNGrams(op ops.CountNGrams, x, pool *tensor.Tensor, shape ir.Shape) *tensor.Tensor {
	columns, items := map[string]int{}, tensor.Data[int64](pool)
	for i, length := range op.Lengths {
		if op.Columns[i] >= 0 {
			columns[string(appendNGram(nil, items, length, 1))] = op.Columns[i]
		}
		items = items[length:]
	}
	lengths := slices.Compact(slices.Sorted(slices.Values(op.Lengths)))
	sizes, _ := shape.Ints()
	result, width := e.newTensor(tensor.Float32, sizes...), x.Shape()[len(x.Shape())-1]
	var key []byte
	for i := range x.Len() {
		check(e.Err())
		rest, counts := tensor.Data[int64](x)[i:][:width-i%width], tensor.Data[float32](result)[i/width*op.Width:]
		for _, length := range lengths {
			for gap := 1; gap <= op.MaxSkip+1 && (length-1)*gap < len(rest) && (length > 1 || gap == 1); gap++ {
				key = appendNGram(key[:0], rest, length, gap)
				if column, ok := columns[string(key)]; ok {
					counts[column]++
				}
			}
		}
	}
	return result
}

func appendNGram(key []byte, items []int64, length, gap int) []byte {
	for i := range length {
		key = append(key, step.Bytes(items[i*gap:][:1])...)
	}
	return key
}
