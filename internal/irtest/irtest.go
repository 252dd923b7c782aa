// Package irtest lets tests write graphs as text.
package irtest

import (
	"testing"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/ops"
)

// Parse returns the verified core graph that text describes, or ends the test.
func Parse(t testing.TB, text string) *ir.Graph {
	t.Helper()
	g, err := ir.Parser{Dialect: ops.All()}.Parse(text)
	if err == nil {
		err = ir.Verify(g)
	}
	if err != nil {
		t.Fatalf("%v\nin %s", err, text)
	}
	return g
}
