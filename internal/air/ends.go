package air

import (
	"fmt"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/internal/lists"
)

// Ends returns the names by which atc and AscendCL know a .air file's inputs and outputs: each input's Data node,
// and each output's node:index. They need not be the names of the user's tensors.
func Ends(data []byte) (inputs, outputs []string, err error) {
	model, err := parse(data)
	if err != nil {
		return nil, nil, err
	}
	err = ir.Try(func() {
		g := analyse(model.GetGraphs()[0])
		inputs = lists.Map(g.inputs, (*node).GetName)
		outputs = lists.Map(g.end.operands, func(p port) string {
			return fmt.Sprintf("%s:%d", p.node.GetName(), p.index)
		})
	})
	return inputs, outputs, err
}
