package ir_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/irtest"
	"github.com/belay/belay/internal/ops"
	"github.com/belay/belay/tensor"
)

var canonical = []string{
	`graph(%x: float32[batch,3,8,8], %"a/b:0": optional<sequence<int64[*]>>) {
  const %w = float32[1,3,1,1]{-0, 1e-05, +Inf}
  %y: float32[batch,1,4,4] = Conv<Strides=[2,2], Dilations=[1,1], Pads=[0,0,0,0], Groups=1>(%x, %w, _) from "c\n" "Conv" 17
  %y#2: float32[batch,1,4,4] = LeakyRelu<Alpha=NaN>(%y)
  %0: float32[16*batch] = Reshape(%y#2, int64[1]{-1})
  return "y": %0, "again": %0, "s": string[2]{"}", ""}, "u": uint64[]{18446744073709551615}
}
`,
	`graph(%n: int64[], %c: bool[], %x: float16[2]) {
  %last: float16[?], %all: int64[?] = Loop(%n, _, %x) (%i: int64[], %state: float16[?]) {
    %0: float16[?] = If(%c) () {
      %1: float16[?] = Concat(%state, %x)
      return %1
    } () {
      %2: float16[3] = Fail<Message="no", Results=[float16[3]]>()
      return %2
    }
    return bool[]{1}, %0, %i
  }
  return "last": %last, "all": %all
}
`,
}

func TestTextRoundTrips(t *testing.T) {
	for _, want := range canonical {
		got, _ := ir.Printer{Origins: true}.Print(irtest.Parse(t, want))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLargeConstantsAreKeptBesideTheTextOnce(t *testing.T) {
	weights := tensor.New(tensor.Float32, 100)
	tensor.Data[float32](weights)[99] = math.Pi
	g, err := ir.Build(func(b *ir.Builder) { b.Output("y", b.Add(ops.Add, ir.Const(weights), ir.Const(weights))) })
	if err != nil {
		t.Fatal(err)
	}
	text, constants := ir.Printer{}.Print(g)
	if len(constants) != 1 || !strings.Contains(text, "Add(float32[100]@0, float32[100]@0)") {
		t.Fatalf("%d constants beside %s", len(constants), text)
	}
	back, err := ir.Parser{Dialect: ops.All(), Constants: [][]byte{constants[0].Bytes()}}.Parse(text)
	if err != nil || !back.Nodes[0].Inputs[1].Const.Equal(weights) {
		t.Fatalf("got %v, %v", back, err)
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"graph() {\n return %x }":                                  "line 2: %x is not defined",
		"graph(%x) { return }":                                     "has no type",
		"graph(%x: float32[]) { %y = Rulu(%x) return }":            "Rulu is no operator",
		"graph(%x: float32[]) { %y = Cast<Too=bool>(%x) return }":  "no attribute Too",
		"graph(%x: float32[]) { %y: bool[] = Relu(%x) return %y }": "is float32[], not bool[]",
		"graph() { return int8[]{128} }":                           "cannot read 128",
		"graph() { return float32[2]@0 }":                          "no constant @0",
		"graph() { return":                                         "ends early",
		"graph(%c: bool[]) { %y = If(%c) () { %z = Not(%c) return %z } " +
			"() { return %c } return %z }": "%z is not defined",
	} {
		_, err := ir.Parser{Dialect: ops.All()}.Parse(text)
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range canonical {
		f.Add(text)
	}
	parser := ir.Parser{Dialect: ops.All()}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := parser.Parse(text)
		if errors.Is(err, fault.ErrInternal) {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		if printed, constants := (ir.Printer{}).Print(g); len(constants) == 0 {
			irtest.Parse(t, printed)
		}
	})
}
