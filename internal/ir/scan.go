package ir

import (
	"fmt"
	"strconv"
	"strings"
	"text/scanner"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/tensor"
)

type token struct {
	text string // empty at the end
	line int
}

// reader is a position in the tokens of a text. Its methods abort on an error.
type reader struct {
	tokens []token
	at     int
}

func newReader(text string) *reader {
	var s scanner.Scanner
	s.Init(strings.NewReader(text))
	s.Mode = scanner.ScanIdents | scanner.ScanFloats | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	s.IsIdentRune = isIdentifierRune
	s.Error = func(s *scanner.Scanner, message string) { Abort(fault.Invalid("line %d: %s", s.Pos().Line, message)) }
	r := &reader{}
	for s.Scan() != scanner.EOF {
		text := s.TokenText()
		if text == "-" || text == "+" {
			s.Scan()
			text += s.TokenText()
		}
		r.tokens = append(r.tokens, token{text, s.Line})
	}
	r.tokens = append(r.tokens, token{"", s.Pos().Line})
	return r
}

func (r *reader) require(ok bool, format string, args ...any) {
	if !ok {
		Abort(fault.Invalid("line %d: %s", r.tokens[max(r.at-1, 0)].line, fmt.Sprintf(format, args...)))
	}
}

func (r *reader) peek() string { return r.tokens[r.at].text }

func (r *reader) next() string {
	text := r.peek()
	r.require(text != "", "the text ends early")
	r.at++
	return text
}

func (r *reader) accept(text string) bool {
	if r.peek() != text {
		return false
	}
	r.at++
	return true
}

func (r *reader) expect(want string) {
	found := r.next()
	r.require(found == want, "found %s, want %s", found, want)
}

// list reads items between commas, up to and with the end.
func (r *reader) list(end string, item func()) {
	for first := true; !r.accept(end); first = false {
		if !first {
			r.expect(",")
		}
		item()
	}
}

func parsed[T any](r *reader, parse func(string) (T, error)) T {
	text := r.next()
	value, err := parse(text)
	r.require(err == nil, "cannot read %s as %T", text, value)
	return value
}

func (r *reader) integer(bits int) int64 {
	return parsed(r, func(s string) (int64, error) { return strconv.ParseInt(s, 10, bits) })
}

func (r *reader) unsigned(bits int) uint64 {
	return parsed(r, func(s string) (uint64, error) { return strconv.ParseUint(s, 10, bits) })
}

func (r *reader) float(bits int) float64 {
	return parsed(r, func(s string) (float64, error) { return strconv.ParseFloat(s, bits) })
}

func (r *reader) dtype() tensor.DType {
	return parsed(r, func(s string) (dtype tensor.DType, err error) {
		err = dtype.UnmarshalText([]byte(s))
		return dtype, err
	})
}

func (r *reader) valueType() Type {
	var t Type
	var wrappers int
	for _, wrapper := range []struct {
		word string
		kind Kind
	}{{"optional", Optional}, {"sequence", Sequence}} {
		if r.accept(wrapper.word) {
			r.expect("<")
			t.Kind |= wrapper.kind
			wrappers++
		}
	}
	t.DType = r.dtype()
	r.expect("[")
	if t.Unranked = r.accept("*"); t.Unranked {
		r.expect("]")
	} else {
		r.list("]", func() { t.Shape = append(t.Shape, r.dim()) })
	}
	for range wrappers {
		r.expect(">")
	}
	checkType(t)
	return t
}

func (r *reader) dim() Dim {
	if r.accept("?") {
		return Unknown
	}
	d := r.factor()
	for r.accept("*") {
		d = d.Mul(r.factor())
	}
	return d
}

func (r *reader) factor() Dim {
	if isIdentifier(r.peek()) {
		return Symbol(r.next())
	}
	return Fixed(int(r.unsigned(63)))
}

// MarshalText returns the text form.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads the text form.
func (t *Type) UnmarshalText(text []byte) error {
	return Try(func() {
		r := newReader(string(text))
		*t = r.valueType()
		r.require(r.peek() == "", "found %s after the type", r.peek())
	})
}
