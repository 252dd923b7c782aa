package passes

import (
	"fmt"
	"math/bits"

	"github.com/belay/belay/internal/ir"
)

// lastReads gives the position of the last node that reads each value. An output outlives all nodes.
type lastReads map[*ir.Value]int

func findLifetimes(s *State) error {
	last := make(lastReads, len(s.Graph.Nodes))
	for i, n := range s.Graph.Nodes {
		for v := range n.Reads() {
			last[v] = i
		}
		for _, v := range n.Outputs {
			last[v] = i
		}
	}
	for _, v := range s.Graph.Outputs {
		last[v] = len(s.Graph.Nodes)
	}
	s.Provide(Lifetimes, last)
	return nil
}

// Storage is the attribute MemoryPlan. It lets sequences of passes be compared; each backend fuses nodes,
// and then places what is left itself.
type Storage struct {
	Buffer  map[*ir.Value]int // for each result in the main graph whose size is known
	Sizes   []int             // of each buffer, in bytes
	Dynamic int               // the number of other results
}

func (s *Storage) String() string {
	total := 0
	for _, size := range s.Sizes {
		total += size
	}
	return fmt.Sprintf("%d values in %d buffers, %d bytes; %d of unknown size", len(s.Buffer), len(s.Sizes),
		total, s.Dynamic)
}

// planMemory gives each result a free buffer within a factor of two of its size, or else a new one.
func planMemory(s *State) error {
	last, _ := s.Attribute(Lifetimes).(lastReads)
	plan := &Storage{Buffer: map[*ir.Value]int{}}
	var free [bits.UintSize + 1][]int
	expiring := make([][]int, len(s.Graph.Nodes)+1)
	for i, n := range s.Graph.Nodes {
		for _, v := range n.Outputs {
			if _, static := v.Static(); !static {
				plan.Dynamic++
				continue
			}
			buffer, class := len(plan.Sizes), &free[bits.Len(uint(bytesOf(v)))]
			if top := len(*class) - 1; top >= 0 {
				buffer, *class = (*class)[top], (*class)[:top]
			} else {
				plan.Sizes = append(plan.Sizes, 0)
			}
			plan.Buffer[v], plan.Sizes[buffer] = buffer, max(plan.Sizes[buffer], bytesOf(v))
			expiring[last[v]] = append(expiring[last[v]], buffer)
		}
		for _, buffer := range expiring[i] {
			class := bits.Len(uint(plan.Sizes[buffer]))
			free[class] = append(free[class], buffer)
		}
	}
	s.Provide(MemoryPlan, plan)
	return nil
}
