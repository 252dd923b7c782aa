package accuracy

import (
	"fmt"

	"github.com/belay/belay/internal/ir"
)

// namer tells a program's tensors apart, as they are met in order. One name can be on several values of a node:
// on its float16 result and on the cast of that, or on two layouts, and then the first stands for all. It can also
// be on the results of different nodes, in the two branches of an If.
type namer struct {
	taken map[string]bool
	seen  map[[2]string]bool
}

func newNamer() *namer { return &namer{map[string]bool{}, map[[2]string]bool{}} }

// unique returns a name that no other tensor has, or false if the tensor has been met.
// The name of a value in another layout stays a TransposedName.
func (n *namer) unique(full string, origin ir.Origin) (string, bool) {
	name, perm := ir.SplitName(full)
	key := [2]string{name, origin.Name}
	if name == "" || n.seen[key] {
		return "", false
	}
	if n.seen[key] = true; n.taken[name] {
		name = fmt.Sprintf("%s (of %s)", name, origin.Name)
	}
	if n.taken[name] = true; perm != nil {
		name = ir.TransposedName(name, perm)
	}
	return name, true
}
