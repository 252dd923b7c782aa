package repair

import (
	"fmt"
	"slices"

	"github.com/belay/belay/internal/onnxpb"
)

// scope is a graph or a function's body, with each read of a name bound to a writer.
type scope struct {
	*repairer
	parent   *scope
	holder   *step // the parent's node that holds this graph
	children []*scope
	where    string // ends a phrase about something here; empty in the main graph

	graph    *onnxpb.GraphProto    // unless this is a function
	function *onnxpb.FunctionProto // if it is
	nodes    *[]*onnxpb.NodeProto
	hints    *[]*onnxpb.ValueInfoProto

	steps     []*step
	current   *step // the node being read; nil while the outputs are
	variables map[string]*variable
	declared  []*variable // in the file's order
}

// step is a node.
type step struct {
	*onnxpb.NodeProto
	index    int       // in the file
	position int       // after sorting
	reads    []*writer // also what its subgraphs read from outside them
	dropped  bool
	state    visit
}

// variable is a name that a scope defines.
type variable struct {
	name     string
	writers  []*writer // the first exists before it is reached, so that an early read can be bound to it
	reached  bool      // whether the walk has passed a writer
	early    *step     // the first node that read it before that
	bypassed bool      // whether such a read went to an enclosing graph instead
}

// writer is one definition of a name: an input, a weight, both at once, or a node's result.
type writer struct {
	name     string
	scope    *scope
	step     *step // nil unless a result
	input    bool
	output   bool
	weight   *onnxpb.TensorProto
	mentions []*string // each place in the model that names it
	readers  []*step   // one for each read; nil for an output of the graph
}

func graphScope(r *repairer, parent *scope, g *onnxpb.GraphProto, where string) *scope {
	return &scope{repairer: r, parent: parent, where: where, graph: g, nodes: &g.Node, hints: &g.ValueInfo}
}

func functionScope(r *repairer, f *onnxpb.FunctionProto) *scope {
	where := fmt.Sprintf(" in function %q", f.GetName())
	return &scope{repairer: r, where: where, function: f, nodes: &f.Node, hints: &f.ValueInfo}
}

// resolve repairs everything but shadowing, which depends on the final order of the enclosing graphs.
func (s *scope) resolve() error {
	s.variables = make(map[string]*variable, len(*s.nodes))
	if err := s.declareSources(); err != nil {
		return err
	}
	s.steps = make([]*step, len(*s.nodes))
	for i, n := range *s.nodes {
		s.steps[i] = &step{NodeProto: n, index: i}
		for _, name := range n.GetOutput() {
			if name != "" {
				s.variable(name)
			}
		}
	}
	for _, s.current = range s.steps {
		if err := s.walk(s.current); err != nil {
			return err
		}
	}
	s.current = nil
	if err := s.readOutputs(); err != nil {
		return err
	}
	if err := s.separateWriters(); err != nil {
		return err
	}
	if err := s.sort(); err != nil {
		return err
	}
	s.separateNodeNames()
	return nil
}

func (s *scope) variable(name string) *variable {
	v := s.variables[name]
	if v == nil {
		v = &variable{name: name, writers: []*writer{{name: name, scope: s}}}
		s.variables[name] = v
		s.declared = append(s.declared, v)
	}
	return v
}

func (v *variable) latest() *writer { return v.writers[len(v.writers)-1] }

// write returns the writer that a definition of the name at this point of the file makes.
func (s *scope) write(name *string) *writer {
	v := s.variable(*name)
	if v.reached {
		v.writers = append(v.writers, &writer{name: v.name, scope: s})
	}
	v.reached = true
	w := v.latest()
	w.step, w.mentions = s.current, append(w.mentions, name)
	return w
}

const lostRemedy = "A tool may have removed its producer: export the model again"

func (s *scope) walk(n *step) error {
	for i, name := range n.Input {
		if name != "" && s.read(&n.Input[i]) == nil {
			return refuse(Undefined, lostRemedy,
				"%v%s reads %q, which no input, initializer or node provides", n, s.where, name)
		}
	}
	for attribute, g := range n.Subgraphs() {
		child := graphScope(s.repairer, s, g, fmt.Sprintf(" in the %s of %v", attribute, n))
		child.holder = n
		s.children = append(s.children, child)
		if err := child.resolve(); err != nil {
			return err
		}
	}
	if s.dropCopy(n) {
		return nil
	}
	for i, name := range n.Output {
		if name != "" {
			s.write(&n.Output[i])
		}
	}
	return nil
}

func (s *scope) readOutputs() error {
	var names []*string
	for _, output := range s.graph.GetOutput() {
		if output.GetName() == "" {
			return refuse(Undefined, lostRemedy, "an output%s has no name", s.where)
		}
		names = append(names, output.Name)
	}
	for i := range s.function.GetOutput() {
		names = append(names, &s.function.Output[i])
	}
	for _, name := range names {
		w := s.read(name)
		if w == nil {
			return refuse(Undefined, lostRemedy, "nothing provides the output %q%s", *name, s.where)
		}
		w.output = w.output || w.scope == s
	}
	return nil
}

// read binds a mention to the innermost writer that the file has shown so far, or else to the innermost one
// to come. It returns nil if there is none.
func (s *scope) read(name *string) *writer {
	var found *variable
	for outer := s; outer != nil; outer = outer.parent {
		v := outer.variables[*name]
		if v != nil && found == nil {
			found = v
		}
		if v != nil && v.reached {
			found.bypassed = found.bypassed || found != v
			found = v
			break
		}
	}
	if found == nil {
		return nil
	}
	w := found.latest()
	if !found.reached && found.early == nil {
		found.early = w.scope.current
	}
	w.mentions, w.readers = append(w.mentions, name), append(w.readers, w.scope.current)
	for inner := s; inner != w.scope.parent; inner = inner.parent {
		if inner.current != nil {
			inner.current.reads = append(inner.current.reads, w)
		}
	}
	return w
}

func (w *writer) rename() {
	w.name = w.scope.fresh(w.name)
	for _, mention := range w.mentions {
		*mention = w.name
	}
}

func (s *scope) report(kind Kind, name, action, format string, args ...any) {
	s.repairs = append(s.repairs, Repair{kind, name, fmt.Sprintf(format, args...), action})
}

// dropHints removes the declared types of names, where they may be those of another writer.
func (s *scope) dropHints(names map[string]bool) {
	if len(names) > 0 {
		*s.hints = slices.DeleteFunc(*s.hints, func(h *onnxpb.ValueInfoProto) bool { return names[h.GetName()] })
	}
}

// String includes the node's place in the file, since names may be missing or repeated.
func (n *step) String() string {
	switch {
	case n == nil:
		return "the graph's outputs"
	case n.GetName() == "":
		return fmt.Sprintf("node #%d (%s)", n.index, n.GetOpType())
	}
	return fmt.Sprintf("node %q (%s, #%d)", n.GetName(), n.GetOpType(), n.index)
}

func (w *writer) String() string {
	switch {
	case w.step != nil:
		return w.step.String()
	case w.input:
		return "an input"
	}
	return "an initializer"
}

func describe[T fmt.Stringer](items []T) string {
	phrases := make([]string, len(items))
	for i, item := range items {
		phrases[i] = item.String()
	}
	return list(phrases)
}
