package plan

import (
	"slices"

	"github.com/belay/belay/internal/ir"
)

// instructionWeight is about the bytes that an instruction holds, its step included.
const instructionWeight = 1 << 10

// link gives every place its address and returns the plan, unless the arena would outgrow limit.
func (l *layout) link(limit int) (*plan, error) {
	deliveries := l.deliveries()
	for _, b := range l.buffers {
		if b.size > limit {
			return nil, l.graph.Nodes[b.first].Origin.Blame(errMemory(b.size, limit))
		}
	}
	arena, past := pack(slices.DeleteFunc(l.buffers, func(b *buffer) bool {
		return b.parent != nil || b.cell != arenaCell || b.size == 0
	}), limit)
	if past != nil {
		return nil, l.graph.Nodes[past.first].Origin.Blame(errMemory(arena, limit))
	}
	p := &plan{cells: l.cells, arena: arena, scratch: l.scratch, weight: (len(l.drafts) + 1) * instructionWeight}
	p.instructions = make([]instruction, len(l.drafts))
	for i := range l.drafts {
		p.instructions[i] = l.instruction(&l.drafts[i])
	}
	for i, s := range l.slots(l.graph.Outputs) {
		p.results = append(p.results, result{s, deliveries[i]})
	}
	return p, nil
}

// deliveries decides how each output reaches the caller, and takes those that are written out of the arena.
func (l *layout) deliveries() []delivery {
	firstResult := firstArg + len(l.graph.Inputs)
	deliveries := make([]delivery, len(l.graph.Outputs))
	taken := map[int]bool{}
	for i, v := range l.graph.Outputs {
		h := l.homes[v]
		if !isStatic(v) {
			if v.Def != nil && !taken[h.cell] {
				deliveries[i], taken[h.cell] = given, true
			}
			continue
		}
		switch p := h.place.root(); {
		case !p.whole() || !p.writable:
		case p.cell == arenaCell:
			deliveries[i], p.cell = written, firstResult+i
		case p.cell == firstArg+i && p.cell < firstResult: // a loop's state, changed where it is
			deliveries[i] = given
		}
	}
	return deliveries
}

func (l *layout) instruction(d *draft) instruction {
	ins := instruction{step: d.step, task: d.task, origin: d.node.Origin}
	if d.task == nil {
		spans := make([]span, 0, len(d.in)+len(d.out))
		for _, p := range d.in {
			spans = append(spans, p.span())
		}
		for _, p := range d.out {
			spans = append(spans, p.span())
		}
		ins.in, ins.out, ins.shared = spans[:len(d.in)], spans[len(d.in):], d.shared.span()
		return ins
	}
	ins.operands, ins.results = l.slots(d.node.Inputs), l.slots(d.node.Outputs)
	for _, v := range slices.Concat(d.node.Inputs, d.node.Outputs) {
		if v != nil && v.Def != nil && !isStatic(v) && l.homes[v].lastRead == d.index {
			ins.release = append(ins.release, l.homes[v].cell)
		}
	}
	return ins
}

func (l *layout) slots(values []*ir.Value) []slot {
	slots := make([]slot, len(values))
	for i, v := range values {
		switch {
		case v == nil:
			slots[i].cell = noCell
		case v.Const != nil:
			slots[i] = slot{span: l.homes[v].place.span(), fixed: valueOf(v.Const)}
		case isStatic(v):
			shape, _ := v.Static()
			slots[i] = slot{span: l.homes[v].place.span(), fixed: value{dtype: v.DType, shape: shape}}
		default:
			slots[i] = slot{span: span{cell: l.homes[v].cell}, dynamic: true}
		}
	}
	return slots
}
