package plan

import (
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/belay/belay/internal/ir"
	"github.com/belay/belay/tensor"
)

// A routine is a graph that is planned for each signature of its arguments.
type routine struct {
	graph *ir.Graph
	roles []role // by input; nil if all are read

	latest atomic.Pointer[plan]
}

// A role says what a routine may do with an argument.
type role uint8

const (
	read    role = iota
	pinned       // it gives sizes, so its elements are part of the signature
	donated      // its memory may be overwritten
)

func (r *routine) role(input int) role {
	if input < len(r.roles) {
		return r.roles[input]
	}
	return read
}

// appendSignature appends all that a plan assumes of the arguments.
func (r *routine) appendSignature(key []byte, args []value) []byte {
	for i := range args {
		shape := args[i].shape
		if strings, ok := args[i].box.(*tensor.Tensor); ok {
			shape = strings.Shape()
		}
		key = append(key, byte(len(shape)))
		for _, size := range shape {
			key = binary.AppendUvarint(key, uint64(size))
		}
		if r.role(i) == pinned {
			key = append(key, args[i].data...)
		}
	}
	return key
}

// planFor returns the routine's plan for the arguments, which it makes if none is kept.
func (r *Runner) planFor(routine *routine, args []value) (*plan, error) {
	r.key = routine.appendSignature(r.key[:0], args)
	if p := routine.latest.Load(); p != nil && p.signature == string(r.key) {
		return p, nil
	}
	key := planKey{routine, string(r.key)}
	p, ok := r.program.plans.get(key)
	if !ok {
		var err error
		if p, err = r.program.compile(r.ctx, routine, args); err != nil {
			return nil, err
		}
		p.signature = key.signature
		r.program.plans.add(key, p)
	}
	routine.latest.Store(p)
	return p, nil
}

// cacheBudget bounds the weight of a program's plans, beyond the latest of each routine.
const cacheBudget = 32 << 20

type planKey struct {
	routine   *routine
	signature string
}

// planCache keeps the plans that were used last, of all of a program's routines.
type planCache struct {
	mu     sync.Mutex
	recent *simplelru.LRU[planKey, *plan]
	weight int
}

func newPlanCache() *planCache {
	c := &planCache{}
	c.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ planKey, p *plan) { c.weight -= p.weight }) // the size is valid
	return c
}

func (c *planCache) get(key planKey) (*plan, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent.Get(key)
}

func (c *planCache) add(key planKey, p *plan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(key)
	c.recent.Add(key, p)
	c.weight += p.weight
	for c.weight > cacheBudget && c.recent.Len() > 1 {
		c.recent.RemoveOldest()
	}
}
