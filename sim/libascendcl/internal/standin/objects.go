//go:build linux

package standin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// handle is what the application gets as the pointer to an object. None is given twice, so that a stale one
// is always noticed.
type handle uintptr

// object is something that an application creates and must destroy.
type object interface{ kind() string }

// Handles look like aligned pointers, and lie where nothing is mapped.
const (
	firstHandle handle = 0xac1 << 48
	handleStep  handle = 16
)

func (l *Library) add(o object) handle {
	l.lastHandle = max(l.lastHandle, firstHandle) + handleStep
	l.objects[l.lastHandle] = o
	return l.lastHandle
}

// get returns the object behind a handle, which must be alive and of the right kind.
func get[T object](c *call, h handle) T {
	o, ok := c.objects[h].(T)
	switch {
	case ok:
	case h == 0:
		reject(errInvalidParam, "the %s is null", o.kind())
	case c.objects[h] != nil:
		reject(errInvalidParam, "%#x is a %s, not a %s", h, c.objects[h].kind(), o.kind())
	case firstHandle < h && h <= c.lastHandle:
		reject(errInvalidParam, "the %s %#x is used after it was destroyed", o.kind(), h)
	default:
		reject(errInvalidParam, "%#x is not a %s", h, o.kind())
	}
	return o
}

// remove destroys the object behind a handle, and returns it.
func remove[T object](c *call, h handle) T {
	o := get[T](c, h)
	delete(c.objects, h)
	return o
}

// leaks counts, by kind, what the application has not released.
func (l *Library) leaks() map[string]int {
	counts := map[string]int{}
	for _, o := range l.objects {
		// What belongs to another object goes with it.
		if part, ok := o.(interface{ owned() bool }); !ok || !part.owned() {
			counts[o.kind()]++
		}
	}
	for _, b := range l.memory.blocks {
		if b.data != nil {
			counts[b.place()+" allocation"]++
		}
	}
	for _, d := range l.devices {
		if d.opened > 0 {
			counts["open device"]++
		}
	}
	if len(l.models) > 0 {
		counts["loaded model"] = len(l.models)
	}
	return counts
}

func (c *call) belaySimLeaks() (total uint64) {
	for _, count := range c.leaks() {
		total += uint64(count)
	}
	return total
}

// describeLeaks returns a list such as "data buffer (2), stream (1)", or "".
func (l *Library) describeLeaks() string {
	counts := l.leaks()
	var list []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	return strings.Join(list, ", ")
}
