package repair

import (
	"fmt"
	"slices"
	"strconv"
)

// separateWriters gives each writer of a name a name of its own.
func (s *scope) separateWriters() error {
	reused := map[string]bool{}
	for _, v := range s.declared {
		if first := v.writers[0]; v.bypassed && len(first.readers) == 0 && !s.LastWriterWins {
			return refuse(Shadowing, renameRemedy, "value %q is read%s before %v writes it there, and never after, "+
				"so either this value or the outer one of that name may be meant", v.name, s.where, first)
		}
		if len(v.writers) == 1 {
			continue
		}
		if doubt := v.doubt(); doubt != "" && (!s.LastWriterWins || v.early != nil) {
			return s.refuse(v, doubt)
		}
		s.report(SeveralWriters, v.name, v.separate(), "%s", s.severalWriters(v))
		reused[v.name] = true
	}
	s.dropHints(reused)
	return nil
}

func (s *scope) severalWriters(v *variable) string {
	return fmt.Sprintf("value %q%s is written by %s", v.name, s.where, describe(v.writers))
}

func (s *scope) refuse(v *variable, doubt string) error {
	remedy := renameRemedy
	if v.early == nil {
		remedy += "; or, if each read means the last writer before it, " +
			"run belay opt --passes repair --last-writer-wins -o fixed.onnx"
	}
	return refuse(SeveralWriters, remedy, "the graph is not in SSA form: %s, and %s", s.severalWriters(v), doubt)
}

// doubt says why the file's order does not settle which writer each read means, or returns "".
//
// In a sorted file without dead nodes, each writer has a reader after it. So the wiring is forced if the
// first writer is read before the second, and each later one exactly once before the next.
func (v *variable) doubt() string {
	if v.early != nil {
		return fmt.Sprintf("%v reads it before any of them", v.early)
	}
	if !slices.ContainsFunc(v.writers, func(w *writer) bool { return len(w.readers) > 0 }) {
		return ""
	}
	for i, w := range v.writers {
		switch {
		case len(w.readers) == 0 && w == v.latest():
			return "nothing reads it after the last, which may be out of order"
		case len(w.readers) == 0:
			return fmt.Sprintf("nothing reads it between %v and %v, so a later read may mean either", w, v.writers[i+1])
		case len(w.readers) > 1 && i > 0:
			return fmt.Sprintf("after %v it is read %d times, by %s, so one read may mean an earlier writer",
				w, len(w.readers), describe(slices.Compact(slices.Clone(w.readers))))
		}
	}
	return ""
}

// separate renames all writers but one, and says what it did. The name stays with an input, else with an output.
func (v *variable) separate() string {
	keeper := v.writers[0]
	if !keeper.input && v.latest().output {
		keeper = v.latest()
	}
	var names []string
	for _, w := range v.writers {
		if w != keeper {
			w.rename()
		}
		names = append(names, strconv.Quote(w.name))
	}
	action := "in the file's order they now write " + list(names)
	if last := v.latest(); last.output && last != keeper {
		action += fmt.Sprintf(", and the output is now called %q", last.name)
	}
	return action
}

// unshadow renames what the subgraphs of s define under a name that is visible outside them.
func (s *scope) unshadow() {
	for _, child := range s.children {
		if child.holder.dropped {
			continue
		}
		renamed := map[string]string{}
		for _, v := range child.declared {
			hidden, w := child.visibleOutside(v.name), v.holder()
			if hidden == nil || w == nil {
				continue
			}
			w.rename()
			renamed[v.name] = w.name
			s.report(Shadowing, v.name, fmt.Sprintf("the inner one wins, and is now called %q", w.name),
				"value %q is written by %v%s, and again by %v%s", v.name, hidden, hidden.scope.where, w, child.where)
		}
		for _, hint := range *child.hints {
			if name, ok := renamed[hint.GetName()]; ok {
				hint.Name = &name
			}
		}
		child.unshadow()
	}
}

// holder returns the writer that still has the variable's name, if any.
func (v *variable) holder() *writer {
	if at := slices.IndexFunc(v.writers, func(w *writer) bool { return w.name == v.name }); at >= 0 {
		return v.writers[at]
	}
	return nil
}

// visibleOutside returns the writer that name has in an enclosing graph, before the node that holds s.
func (s *scope) visibleOutside(name string) *writer {
	for ; s.parent != nil; s = s.parent {
		if v := s.parent.variables[name]; v != nil {
			if w := v.holder(); w != nil && (w.step == nil || w.step.position < s.holder.position) {
				return w
			}
		}
	}
	return nil
}

// separateNodeNames renames nodes that share a name. The wiring does not depend on it, but the
// specification forbids it, and onnxruntime refuses such a model.
func (s *scope) separateNodeNames() {
	seen := make(map[string]*step, len(s.steps))
	for _, n := range s.steps {
		name := n.GetName()
		if name == "" || n.dropped {
			continue
		}
		first := seen[name]
		if first == nil {
			seen[name] = n
			continue
		}
		n.Name = new(s.fresh(name))
		s.report(RepeatedNodeName, name, fmt.Sprintf("the second is now called %q", n.GetName()),
			"nodes #%d and #%d%s are both named %q", first.index, n.index, s.where, name)
	}
}
