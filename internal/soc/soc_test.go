package soc

import (
	"math"
	"strings"
	"testing"

	"github.com/belay/belay/tensor"
)

func chip(t *testing.T, name string) *Chip {
	t.Helper()
	c, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFamilies(t *testing.T) {
	if len(All()) != 61 {
		t.Errorf("%d chips, want 61", len(All()))
	}
	for _, tc := range []struct {
		name      string
		family    Family
		saturates bool
		tflops    float64
	}{
		{"Ascend310B1", Ascend310B, true, 10.0},
		{"Ascend310P3", Ascend310P, true, 69.5},
		{"Ascend910B", Ascend910, true, 221.2},
		{"Ascend910B4", A2, false, 245.8},
		{"Ascend910_9381", A3, false, 353.9},
		{"Ascend950PR_9589", Ascend950, false, 432.5},
	} {
		c := chip(t, tc.name)
		tflops := c.PeakRate(tensor.Float16) / 1e12
		if c.Family != tc.family || c.Saturates() != tc.saturates || math.Abs(tflops-tc.tflops) > 0.05 {
			t.Errorf("%v: family %v, saturates %v, %.1f TFLOPS; want %+v", c, c.Family, c.Saturates(), tflops, tc)
		}
	}
}

func TestLookupSuggests(t *testing.T) {
	for name, want := range map[string]string{
		"ascend310p3": "did you mean Ascend310P3?",
		"310P3":       "did you mean Ascend310P3?",
		"Acsend310P3": "did you mean Ascend310P3?",
		"Ascend910B9": "Ascend910B1 or Ascend910B2",
		"Ascend310B":  "Ascend310B1, Ascend310B2, Ascend310B3, Ascend310B4",
		"Ascend310P":  "Ascend310P1, Ascend310P3, Ascend310P5, Ascend310P7",
		"Atlas A3":    "Ascend910_9362, ",
		"Ascend310":   "older chip",
		"ascend310":   "older chip",
		"H100-SXM":    "such as",
		"":            "such as",
	} {
		if _, err := Lookup(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Lookup(%q): %v, want %q", name, err, want)
		}
	}
	if _, err := Lookup("Ascend310"); strings.Contains(err.Error(), "Ascend310P") {
		t.Errorf("the older chip is corrected to another: %v", err)
	}
}

func TestEngine(t *testing.T) {
	for _, tc := range []struct {
		chip, operator string
		dtype          tensor.DType
		want           Engine
	}{
		{"Ascend310P3", "Exp", tensor.Float16, AICore},
		{"Ascend310P3", "Exp", tensor.Float64, AICPU},
		{"Ascend310P3", "Exp", tensor.BFloat16, None},
		{"Ascend910B1", "Exp", tensor.BFloat16, AICore},
		{"Ascend950PR_9589", "Exp", tensor.BFloat16, AICore},
		{"Ascend310P3", "MaxPoolV3", tensor.Float32, None},
		{"Ascend910B1", "MaxPoolV3", tensor.Float32, AICore},
		{"Ascend310P3", "SoftmaxV2", tensor.BFloat16, None},
		{"Ascend910B1", "NoSuchOperator", tensor.Float32, None},
	} {
		ports := []tensor.DType{tc.dtype}
		if got := chip(t, tc.chip).Engine(tc.operator, ports, ports, AICore); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}
