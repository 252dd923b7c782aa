package cpu_fallback

import (
	"context"

	"github.com/belay/belay/cpu_fallback/internal/plan"
	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// maxFoldGrowth is the most bytes that Fold makes of fewer elements.
const maxFoldGrowth = 64 << 10

// Fold is an ir.Folder that evaluates a node as Run would, without saturation. So that folding cannot
// blow up a file, it leaves a node whose results are large and have more elements than any operand.
func Fold(n *ir.Node) ([]*tensor.Tensor, error) {
	if growth, ok := plan.Growth(n); !ok || growth > maxFoldGrowth {
		return nil, nil
	}
	return Options{}.settings().Evaluate(context.Background(), n)
}
