package lowering_test

import (
	"strings"
	"testing"

	"github.com/belay/belay/lowering"
)

// In these graphs a round trip through float8 stands for a node that only the host runs.
func TestPartitions(t *testing.T) {
	onHost := func(result, operand string) string {
		return result + "8 = Cast<To=float8e4m3fn>(" + operand + ")\n" + result + " = Cast<To=float32>(" +
			result + "8)\n"
	}
	product := func(result, operand string) string {
		return result + " = MatMul(" + operand + ", #float32[4,4])\n"
	}
	const x = "float32[2,4]"
	for name, c := range map[string]struct{ text, parts, reason string }{
		"host in the middle": {product("%a", x) + onHost("%b", "%a") + product("%y", "%b") + "return %y",
			"DHD", "float8"},
		"host nodes side by side share a part": {
			product("%a", x) + onHost("%b", "%a") + product("%c", "%a") + onHost("%d", "%c") +
				"%e = Add(%b, %d)\n" + product("%y", "%e") + "return %y", "DHD", "float8",
		},
		"a path round the host makes no cycle": {
			product("%a", x) + onHost("%b", "%a") + "%c = Add(%a, %b)\n" + product("%y", "%c") + "return %y, %a, %b",
			"DHD", "float8",
		},
		"the host goes first where that saves a part": {
			product("%a", x) + onHost("%b", x) + "%c = Add(%a, %b)\n" + product("%y", "%c") + "return %y",
			"HD", "float8",
		},
		"an island stays on the host": {
			onHost("%a", x) + "%b = Neg(%a)\n" + onHost("%y", "%b") + "return %y", "H", "too little work",
		},
		"much element-wise work is shipped": {
			onHost("%a", "float32[256,256]") + "%b = Neg(%a)\n" + onHost("%y", "%b") + "return %y", "HDH", "float8",
		},
		"a loop goes whole": {
			product("%a", x) + "%y = Loop(int64[]{2}, _, %a) (%i, %s) {\n" + onHost("%b", "%s") + product("%c", "%b") +
				"return bool[]{1}, %c\n}\nreturn %y", "DH", "it is inside",
		},
		"a constant output": {product("%a", x) + onHost("%y", "%a") + "return %y, int64[]{7}", "DH", "float8"},
	} {
		t.Run(name, func(t *testing.T) {
			g, inputs := snippet(t, c.text, false, seeded(3))
			opts := options(t, a2, lowering.Origin)
			result := lower(t, g, opts)
			var parts, reasons strings.Builder
			for _, part := range result.Parts {
				parts.WriteString(map[bool]string{true: "D", false: "H"}[part.Device])
			}
			for _, n := range result.HostNodes() {
				if reasons.WriteString(n.Reason + "\n"); n.Advice == "" {
					t.Errorf("%v has no advice", n)
				}
			}
			if parts.String() != c.parts || !strings.Contains(reasons.String(), c.reason) {
				t.Errorf("the parts are %s, want %s and %q among the reasons:\n%s", &parts, c.parts, c.reason, &reasons)
			}
			want, err := evaluate(t, g, false, inputs)
			if err != nil {
				t.Fatal(err)
			}
			got, err := simulate(t, result, opts.Chip, inputs)
			if err != nil {
				t.Fatal(err)
			}
			requireSameBits(t, got, want, g)
		})
	}
}
