// Package kernel is arithmetic on slices. Each kernel has a portable form in Go, and most have assembly for
// AVX-512, AVX2 and NEON. All forms give the same bits, but for the sign and payload of a NaN.
//
// The files named *_gen* are written by tools/asmgen.
package kernel

//go:generate go run -C ../../tools/asmgen . ../../internal/kernel

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/belay/belay/internal/fault"
)

// ISA is an instruction set. They are ordered by the width of their vectors.
type ISA uint8

// The instruction sets.
const (
	Portable ISA = iota
	NEON
	AVX2 // with FMA and F16C
	AVX512
)

var isaNames = []string{Portable: "generic", NEON: "neon", AVX2: "avx2", AVX512: "avx512"}

func (i ISA) String() string { return isaNames[i] }

var active, errISA = chooseISA(os.Getenv("BELAY_ISA"), Available())

// Active returns the instruction set in use: the widest that the CPU has and BELAY_ISA allows.
func Active() ISA { return active }

// Lanes returns how many float32 values a vector of the Active instruction set holds.
func Lanes() int { return [...]int{Portable: 1, NEON: 4, AVX2: 8, AVX512: 16}[active] }

// CheckISA reports a BELAY_ISA that names no instruction set. Whoever is about to run kernels for a user calls it.
func CheckISA() error { return errISA }

// Use selects one of the Available instruction sets until restore is called. It is for tests:
// no kernel may be running, and what was packed for one set does not suit another.
func Use(isa ISA) (restore func()) {
	previous := active
	active = isa
	return func() { active = previous }
}

// Available returns the instruction sets that the CPU has, narrowest first.
func Available() []ISA {
	x86 := &cpu.X86
	switch {
	case runtime.GOARCH == "arm64":
		return []ISA{Portable, NEON}
	case runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA:
		return []ISA{Portable}
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL:
		return []ISA{Portable, AVX2, AVX512}
	}
	return []ISA{Portable, AVX2}
}

func chooseISA(limit string, available []ISA) (ISA, error) {
	widest := slices.Index(isaNames, limit)
	if limit == "" {
		widest = int(AVX512)
	}
	if widest < 0 {
		return Portable, fault.Invalid("BELAY_ISA is %q, want avx512, avx2, neon or generic", limit)
	}
	chosen := Portable
	for _, isa := range available {
		if int(isa) <= widest {
			chosen = isa
		}
	}
	return chosen, nil
}
