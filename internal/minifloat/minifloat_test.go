package minifloat

import (
	"math"
	"testing"
)

var formats = []struct {
	name       string
	format     Format
	max, least float64 // from IEEE 754 and ONNX's pages on float8 and float4
}{
	{"float16", Float16, 65504, 0x1p-24},
	{"bfloat16", BFloat16, 0x1.fep127, 0x1p-133},
	{"e5m2", E5M2, 57344, 0x1p-16},
	{"e4m3fn", E4M3FN, 448, 0x1p-9},
	{"e4m3fnuz", E4M3FNUZ, 240, 0x1p-10},
	{"e5m2fnuz", E5M2FNUZ, 57344, 0x1p-17},
	{"e2m1", E2M1, 6, 0.5},
}

func TestRange(t *testing.T) {
	for _, c := range formats {
		if top, least := float64(c.format.Max()), float64(c.format.Decode(1)); top != c.max || least != c.least {
			t.Errorf("%s spans %g to %g, want %g to %g", c.name, least, top, c.least, c.max)
		}
	}
}

func TestRoundsToNearestEven(t *testing.T) {
	for _, c := range formats {
		f := c.format
		for code := range f.largest() {
			low, high := float64(f.Decode(code)), float64(f.Decode(code+1))
			tie := (low + high) / 2
			for x, want := range map[float64]uint16{
				low:                       code,
				math.Nextafter(tie, low):  code,
				tie:                       code + code&1,
				math.Nextafter(tie, high): code + 1,
				-high:                     f.signBit() | (code + 1),
			} {
				if got := f.Encode(x, false); got != want {
					t.Fatalf("%s: Encode(%x) = %#x, want %#x", c.name, x, got, want)
				}
			}
		}
	}
}

func TestSpecialValues(t *testing.T) {
	for _, c := range []struct {
		format   Format
		x        float64
		saturate bool
		want     uint16
	}{
		{Float16, 65519, false, 0x7bff},
		{Float16, 65520, false, 0x7c00},
		{Float16, math.Inf(-1), true, 0xfbff},
		{Float16, math.NaN(), false, 0x7e00},
		{BFloat16, math.Inf(1), false, 0x7f80},
		{E4M3FN, 1000, false, 0x7f},
		{E4M3FN, 1000, true, 0x7e},
		{E4M3FNUZ, -1e-9, false, 0},
		{E5M2FNUZ, math.Inf(1), false, 0x80},
		{E2M1, -100, false, 0xf},
	} {
		if got := c.format.Encode(c.x, c.saturate); got != c.want {
			t.Errorf("%v.Encode(%g, %t) = %#x, want %#x", c.format, c.x, c.saturate, got, c.want)
		}
	}
}
