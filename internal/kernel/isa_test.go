package kernel

import (
	"errors"
	"testing"

	"github.com/belay/belay/internal/fault"
)

// eachISA runs test under every instruction set that the CPU has.
func eachISA(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	for _, isa := range Available() {
		t.Run(isa.String(), func(t *testing.T) {
			defer Use(isa)()
			test(t)
		})
	}
}

// portably runs f on the portable kernels.
func portably(f func()) {
	defer Use(Portable)()
	f()
}

func TestChooseISA(t *testing.T) {
	server, laptop, arm := []ISA{Portable, AVX2, AVX512}, []ISA{Portable, AVX2}, []ISA{Portable, NEON}
	for _, c := range []struct {
		limit     string
		available []ISA
		want      ISA
	}{
		{"", server, AVX512}, {"avx2", server, AVX2}, {"generic", server, Portable}, {"neon", server, Portable},
		{"avx512", laptop, AVX2}, {"", arm, NEON}, {"avx2", arm, NEON}, {"generic", arm, Portable},
	} {
		if got, err := chooseISA(c.limit, c.available); got != c.want || err != nil {
			t.Errorf("limit %q on %v: got %v, %v; want %v", c.limit, c.available, got, err, c.want)
		}
	}
	if _, err := chooseISA("avx3", server); !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("an unknown name gave %v", err)
	}
}
