package shapes

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/program"
	"github.com/belay/belay/tensor"
)

func TestParseInputs(t *testing.T) {
	got, err := ParseInputs(" serving:x:0: [1, 3~8, -1, 2~] ; scalar:;")
	want := []Input{{"serving:x:0", []Size{{1, 1}, {3, 8}, Open, {2, -1}}}, {Name: "scalar"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, bad := range []string{"1,3", "x:1,,3", "x:-2", "x:8~1", "x:a", "x:1;x:2", "x:[1", "x:99999999999999999999"} {
		if got, err := ParseInputs(bad); err == nil {
			t.Errorf("%q was read as %v", bad, got)
		}
	}
}

func resolve(inputs string, kind program.GearKind, gears string) (program.Shapes, error) {
	var err error
	spec := Spec{Kind: kind}
	if spec.Inputs, err = ParseInputs(inputs); err != nil {
		return program.Shapes{}, err
	}
	if spec.Gears, err = ParseGears(kind, gears); err != nil {
		return program.Shapes{}, err
	}
	var ports []program.Port
	for _, name := range []string{"a", "b"} {
		ports = append(ports, program.Port{Name: name, Type: ir.TensorType(tensor.Float32, spec.ByName()[name])})
	}
	return spec.Resolve(ports)
}

func TestGearsAreSpreadOverTheOpenAxes(t *testing.T) {
	for _, c := range []struct {
		inputs string
		kind   program.GearKind
		gears  string
		want   [][]int
	}{
		{"a:-1,3;b:-1", program.BatchGears, "1,4,", [][]int{{1, 1}, {4, 4}}},
		{"a:1,-1,-1;b:-1,-1,3", program.ImageGears, "2,3;4,5", [][]int{{2, 3, 2, 3}, {4, 5, 4, 5}}},
		{"b:-1;a:-1,-1", program.DimsGears, "1,2,3;4,5,6", [][]int{{2, 3, 1}, {5, 6, 4}}},
	} {
		got, err := resolve(c.inputs, c.kind, c.gears)
		if diff := cmp.Diff(c.want, got.Gears); err != nil || diff != "" {
			t.Error(c.inputs, err, diff)
		}
	}
}

func TestBadGears(t *testing.T) {
	for _, c := range [][3]string{
		{"a:1", "1,2", "no input has an open size"},
		{"a:-1,-1", "1,2", "2 open sizes"},
		{"a:1~4", "1,2", "exclude each other"},
		{"a:-1", "2", "at least 2"},
		{"a:-1", "2,2", "twice"},
		{"a:-1", "0,2", "positive"},
	} {
		if _, err := resolve(c[0], program.BatchGears, c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("b:-1;a:[-1, -1];", "1,2,3;4,5,6")
	f.Add("a:1~4,3", "1,2")
	f.Fuzz(func(t *testing.T, inputs, gears string) {
		for _, kind := range []program.GearKind{"", program.BatchGears, program.ImageGears, program.DimsGears} {
			if got, err := resolve(inputs, kind, gears); err == nil && kind != "" && len(got.Gears) < 2 {
				t.Errorf("%s accepted %v", kind, got.Gears)
			}
		}
	})
}
