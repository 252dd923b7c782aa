package golden

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/belay/belay/tensor"
)

// Digest stands for the bits of one tensor of a run.
type Digest struct {
	Tensor string `json:"tensor"`
	Node   string `json:"node,omitempty"` // empty for an input
	// Sums has a hash for each time that the tensor was computed, with spaces between. In a long loop, the last
	// stands for all the rest.
	Sums string `json:"sums"`
}

const (
	sumBytes = 8
	maxSums  = 256
)

// Digester makes the digests of a run. The zero Digester has seen no tensor.
type Digester struct {
	tensors []*digested
	byName  map[string]*digested
	order   []computed
}

type digested struct {
	tensor, node string
	sums         []string
}

type computed struct {
	*digested
	time int
}

// Add takes in a tensor, as it is computed.
func (d *Digester) Add(name, node string, t *tensor.Tensor) {
	if d.byName == nil {
		d.byName = map[string]*digested{}
	}
	entry := d.byName[name]
	if entry == nil {
		entry = &digested{tensor: name, node: node}
		d.byName[name], d.tensors = entry, append(d.tensors, entry)
	}
	hash := sha256.New()
	if len(entry.sums) == maxSums {
		hash.Write([]byte(entry.sums[maxSums-1]))
		entry.sums = entry.sums[:maxSums-1]
	} else {
		d.order = append(d.order, computed{entry, len(entry.sums)})
	}
	hash.Write(fmt.Appendf(nil, "%v %v %q", t.DType(), t.Shape(), t.Strings()))
	hash.Write(t.Bytes())
	entry.sums = append(entry.sums, fmt.Sprintf("%x", hash.Sum(nil)[:sumBytes]))
}

// Digests returns them in the order that their tensors were first computed.
func (d *Digester) Digests() (digests []Digest) {
	for _, entry := range d.tensors {
		digests = append(digests, Digest{entry.tensor, entry.node, strings.Join(entry.sums, " ")})
	}
	return digests
}

// StoredDigests returns those of a folder of goldens, if it has any that can be read.
func StoredDigests(dir string) []Digest {
	stored, _ := readIndex(dir)
	return stored.Digests
}

// Difference is the place where a run first parts from its golden.
type Difference struct {
	Node   string `json:"node"` // empty for an input
	Tensor string `json:"tensor"`
	Time   int    `json:"time"` // the times that it was computed before, as in a loop
}

// FirstDifference returns the first tensor that has other bits than its stored digest says, or nil. A tensor that
// has none is passed over, unless no other differs.
func (d *Digester) FirstDifference(stored []Digest) (first *Difference) {
	sums := map[string][]string{}
	for _, digest := range stored {
		sums[digest.Tensor] = strings.Fields(digest.Sums)
	}
	for _, c := range d.order {
		switch want, known := sums[c.tensor]; {
		case known && (c.time >= len(want) || want[c.time] != c.sums[c.time]):
			return &Difference{c.node, c.tensor, c.time}
		case !known && first == nil:
			first = &Difference{c.node, c.tensor, c.time}
		}
	}
	return first
}

// Err says what d is, unless it is nil.
func (d *Difference) Err() error {
	switch {
	case d == nil:
		return nil
	case d.Node == "":
		return fmt.Errorf("input %q is not the one that the golden was made with", d.Tensor)
	}
	text := fmt.Sprintf("the first node that differs is %q, in its result %q", d.Node, d.Tensor)
	if d.Time == maxSums-1 {
		text += fmt.Sprintf(", on trip %d or later, counting from 0", d.Time)
	} else if d.Time > 0 {
		text += fmt.Sprintf(", on trip %d, counting from 0", d.Time)
	}
	return errors.New(text)
}
