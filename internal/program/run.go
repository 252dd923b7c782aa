package program

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/lists"
	"github.com/belay/belay/tensor"
)

// HostLoader makes a graph of core operators ready to run.
type HostLoader func(part Part) (Executable, error)

// Load makes the whole program ready to run, with its device parts on the backend.
func (p *Program) Load(ctx context.Context, backend Backend, host HostLoader) (Executable, error) {
	l := &loaded{Program: p, slots: len(p.Inputs), lastRead: map[int]int{}}
	for i, part := range p.Parts {
		executable, err := part.load(ctx, backend, host)
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		l.parts = append(l.parts, executable)
		for _, slot := range part.Inputs {
			l.lastRead[slot] = i
		}
		for _, slot := range part.Outputs {
			l.slots = max(l.slots, slot+1)
		}
	}
	for _, slot := range p.OutputSlots {
		l.lastRead[slot] = len(p.Parts)
	}
	return l, nil
}

func (p Part) load(ctx context.Context, backend Backend, host HostLoader) (Executable, error) {
	if p.Device != nil {
		return backend.Load(ctx, p.Device)
	}
	return host(p)
}

type loaded struct {
	*Program
	parts    []Executable
	slots    int
	lastRead map[int]int // from a slot to the part after which its value is let go
}

func (l *loaded) Run(ctx context.Context, inputs []tensor.Value) ([]tensor.Value, error) {
	if err := l.Shapes.Check(l.Inputs, inputs); err != nil {
		return nil, err
	}
	slots := make([]tensor.Value, l.slots)
	copy(slots, inputs)
	for i, part := range l.Parts {
		results, err := l.parts[i].Run(ctx, lists.Pick(slots, part.Inputs))
		if err != nil {
			return nil, err
		}
		for k, slot := range part.Outputs {
			slots[slot] = results[k]
		}
		for _, slot := range part.Inputs {
			if l.lastRead[slot] == i {
				slots[slot] = nil
			}
		}
	}
	return lists.Pick(slots, l.OutputSlots), nil
}

func (l *loaded) Close() error {
	var err error
	for _, part := range l.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
