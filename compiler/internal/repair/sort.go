package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/onnxpb"
)

type visit uint8

const (
	unvisited visit = iota
	waiting         // for its producers
	placed
)

// frame is a node on the path of the search, and how many of its reads have been followed.
type frame struct {
	*step
	followed int
}

// maxCycleShown bounds the nodes of a cycle that a message lists.
const maxCycleShown = 12

// sort moves each late producer to just before its first reader, and leaves the rest of the order alone.
func (s *scope) sort() error {
	sorted := make([]*step, 0, len(s.steps))
	var late []*writer
	var path []frame
	for _, root := range s.steps {
		if root.dropped || root.state == placed {
			continue
		}
		root.state = waiting
		for path = append(path, frame{step: root}); len(path) > 0; {
			top := &path[len(path)-1]
			if top.followed == len(top.reads) {
				top.state, top.position = placed, len(sorted)
				sorted, path = append(sorted, top.step), path[:len(path)-1]
				continue
			}
			w := top.reads[top.followed]
			top.followed++
			switch {
			case w.scope != s || w.step == nil || w.step.state == placed:
			case w.step.state == waiting:
				return s.cycle(path[slices.IndexFunc(path, func(f frame) bool { return f.step == w.step }):])
			default:
				w.step.state = waiting
				late, path = append(late, w), append(path, frame{step: w.step})
			}
		}
	}
	if len(late) > 0 {
		if err := s.checkOrderIsTrusted(sorted, late); err != nil {
			return err
		}
		w := late[0]
		s.report(Unsorted, w.name, fmt.Sprintf("sorted them, moving %d", len(late)),
			"the nodes%s are out of order, as %v reads %q before %v writes it", s.where, w.readers[0], w.name, w)
	}
	nodes := make([]*onnxpb.NodeProto, len(sorted))
	for i, n := range sorted {
		nodes[i] = n.NodeProto
	}
	*s.nodes = nodes
	return nil
}

func (s *scope) cycle(path []frame) error {
	var links []string
	for _, f := range path[:min(len(path), maxCycleShown)] {
		links = append(links, fmt.Sprintf("%v needs %q from", f.step, f.reads[f.followed-1].name))
	}
	if len(path) > maxCycleShown {
		links = append(links, fmt.Sprintf("%d more nodes, the last of which needs", len(path)-maxCycleShown))
	}
	return refuse(Cycle, "In ONNX a recurrence is written as a Loop or a Scan",
		"the graph%s has a cycle: %s %v", s.where, strings.Join(links, " "), path[0].step)
}

// checkOrderIsTrusted refuses a reused name that a late producer depends on. Its reads were bound by the
// file's order, which is then known to be wrong in just that part of the graph.
func (s *scope) checkOrderIsTrusted(sorted []*step, late []*writer) error {
	if s.LastWriterWins {
		return nil
	}
	depends := map[*step]*variable{}
	for _, v := range s.declared {
		for _, w := range v.writers {
			if len(v.writers) > 1 && len(w.readers) > 0 {
				for _, n := range w.readers {
					depends[n] = v
				}
				depends[w.step] = v
			}
		}
	}
	delete(depends, nil)
	for _, n := range sorted {
		for _, w := range n.reads {
			if v := depends[w.step]; v != nil {
				depends[n] = v
			}
		}
	}
	for _, w := range late {
		if v := depends[w.step]; v != nil {
			return s.refuse(v, fmt.Sprintf("%v, which depends on it, is out of order, so the order settles nothing", w))
		}
	}
	return nil
}
