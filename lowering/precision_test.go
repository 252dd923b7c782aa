package lowering_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/lowering"
	"github.com/belay/belay/tensor"
)

// simulated lowers a snippet and returns the first element of each output, which has the model's type.
func simulated(t *testing.T, text string, opts lowering.Options) (firsts []float64, result *lowering.Result) {
	t.Helper()
	g, inputs := snippet(t, text, false, seeded(1))
	result = lower(t, g, opts)
	outputs, err := simulate(t, result, opts.Chip, inputs)
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range outputs {
		output := v.(*tensor.Tensor)
		if output.DType() != g.Outputs[i].DType {
			t.Errorf("output %d is %v, want %v", i, output, g.Outputs[i].Type)
		}
		firsts = append(firsts, output.Float(0))
	}
	return firsts, result
}

// Past 2048 float16 holds only even numbers, and past 256 so does bfloat16; past 2048 it holds multiples of 16.
// Ties go to the even significand.
func TestPrecisions(t *testing.T) {
	const (
		operand = "MatMul($float32[1,2]{2049,1}, float32[2,1]{1,0})"
		sum     = "MatMul($float32[1,2]{2048,3}, float32[2,1]{1,1})"
		alone   = "Add($float32[1]{2048}, float32[1]{3})"
		product = "%p = MatMul($float32[1,2]{2048,0}, float32[2,1]{1,1})\n"
		follows = product + "%y = Add(%p, float32[1]{3})\nreturn %y"
		divides = product + "%y = Div(%p, float32[1]{0.015625})\nreturn %y"
	)
	inf := math.Inf(1)
	for precision, want := range map[lowering.Precision][5]float64{
		lowering.Origin:            {2049, 2051, 2051, 2051, 131072},
		lowering.FP16:              {2048, 2052, 2052, 2052, inf},
		lowering.MixedFloat16:      {2048, 2052, 2051, 2052, 131072},
		lowering.MixedBFloat16:     {2048, 2048, 2051, 2048, 131072},
		lowering.CubeFP16InFP32Out: {2048, 2051, 2051, 2051, 131072},
		lowering.AllowFP32ToFP16:   {2048, 2052, 2051, 2051, 131072},
		lowering.AllowFP32ToBF16:   {2049, 2051, 2051, 2051, 131072},
	} {
		for i, text := range []string{operand, sum, alone, follows, divides} {
			if got, _ := simulated(t, text, options(t, a2, precision)); got[0] != want[i] {
				t.Errorf("%s: %s gives %v, want %v", precision, text, got[0], want[i])
			}
		}
	}
}

func TestWhatIsNeverNarrowed(t *testing.T) {
	for text, want := range map[string]float64{
		// A size that passes through a float.
		"%f = Cast<To=float32>($int64[1]{2049})\n%y = Mul(%f, float32[1]{3})\nreturn %y": 6147,
		// A float on its way to an index.
		"%f = Add($float32[1]{2048}, float32[1]{3})\n%y = Cast<To=int64>(%f)\nreturn %y": 2051,
		// Data that is only moved.
		"Reshape($float32[1]{2049}, int64[2]{1,1})": 2049,
		// Constants that float16 would take to infinity or to zero.
		"Div($float32[1]{1024}, float32[1]{1048576})":               0x1p-10,
		"Mul($float32[1]{4096}, float32[1]{9.313225746154785e-10})": 0x1p-18,
		// The lowest float32 of a mask stays finite.
		"Add($float32[1]{0}, float32[1]{-3.4028235e38})": -65504,
		"Add($float64[1]{2048}, float64[1]{3})":          2051,
	} {
		if got, _ := simulated(t, text, options(t, a2, lowering.FP16)); got[0] != want {
			t.Errorf("%s gives %v, want %v", text, got[0], want)
		}
	}
}

func TestBFloat16NeedsAChipWithIt(t *testing.T) {
	g, _ := snippet(t, "Neg(float32[1])", false, seeded(1))
	for _, precision := range []lowering.Precision{lowering.MixedBFloat16, lowering.AllowFP32ToBF16} {
		_, err := lowering.Lower(g, options(t, inference, precision))
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "no bfloat16") {
			t.Errorf("%s: got %v, want a refusal", precision, err)
		}
	}
}

// A 310P's AI Core has AvgPoolV2 in float16 alone, and MatrixDeterminant in no type.
func TestAllowNarrowsOnlyToReachTheAICore(t *testing.T) {
	text := "%mean = AveragePool<" + plain2 + ", Kernel=[1,2]>($float32[1,1,1,2]{2049,2049})\n" +
		"%det = Det($float32[1,1]{2049})\nreturn %mean, %det"
	got, result := simulated(t, text, options(t, inference, lowering.Origin))
	if got[0] != 2049 || result.Nodes[0].AICPU == nil {
		t.Errorf("origin gives %v and %v, want 2049 on the AI CPU", got[0], result.Nodes[0].AICPU)
	}
	got, result = simulated(t, text, options(t, inference, lowering.AllowFP32ToFP16))
	if got[0] != 2048 || result.Nodes[0].AICPU != nil || got[1] != 2049 {
		t.Errorf("got %v with %v on the AI CPU, want [2048 2049] and the pool on the AI Core",
			got, result.Nodes[0].AICPU)
	}
}

// With Relu and weights of one, the cell adds up its inputs: 2048, and then 3.
func TestRecurrentProductsRunOnTheCube(t *testing.T) {
	const text = `%all, %last = Recurrent<Cell="RNN", Functions=[{"Relu", 0, 0}]>(` +
		"$float32[2,1,2]{2049,0,3,0}, float32[2,2]{1,0,0,1}, float32[2,2]{1,0,0,1})\nreturn %last"
	for precision, want := range map[lowering.Precision]float64{
		lowering.FP16: 2052, lowering.MixedFloat16: 2052, lowering.CubeFP16InFP32Out: 2051,
	} {
		got, result := simulated(t, text, options(t, inference, precision))
		if got[0] != want {
			t.Errorf("%s gives %v, want %v", precision, got[0], want)
		}
		if slow := strings.Join(result.Nodes[0].AICPU, " "); strings.Contains(slow, "MatMul") {
			t.Errorf("%s leaves %s to the AI CPU", precision, slow)
		}
	}
}

func TestKeptNodesStayWide(t *testing.T) {
	const text = "%a = Add($float32[1]{2048}, float32[1]{3})\n%b = Sub($float32[1]{2054}, float32[1]{3})\n" +
		"%c = MatMul($float32[1,2]{2048,3}, float32[2,1]{1,1})\nreturn %a, %b, %c"
	for entry, kept := range map[string]int{
		"a": 0, "OpType::Sub": 1, "OpType::MatMul": 2, "OpType::MatMulV2": 2, "gone": -1,
	} {
		got, result := simulated(t, text, options(t, a2, lowering.FP16, entry))
		for i, value := range got {
			if (value == 2051) != (i == kept) {
				t.Errorf("keeping %s gives %v, want 2051 only for output %d", entry, got, kept)
			}
		}
		if (result.Warnings != nil) != (kept < 0) {
			t.Errorf("keeping %s warns %q", entry, result.Warnings)
		}
	}
}

func TestCheckKeep(t *testing.T) {
	nodes := []ir.Origin{{Name: "/head/Softmax", Type: "Softmax"}, {Name: "conv1", Type: "Conv"}}
	for entry, want := range map[string]string{
		"conv1": "", "OpType::Conv": "", "OpType::Conv2D": "",
		"/head/softmax":  `did you mean "/head/Softmax"?`,
		"OpType::Sofmax": `did you mean "OpType::Softmax"?`,
		"Conv":           "write OpType::Conv",
		"OpType::":       "names no node",
		"other":          `"other" names no node`,
	} {
		err := lowering.CheckKeep([]string{entry}, nodes)
		if want == "" && err != nil ||
			want != "" && (!errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
