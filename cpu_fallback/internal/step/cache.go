package step

import (
	"runtime"
	"sync"
	"weak"

	"github.com/belay/belay/tensor"
)

// A Cache holds what steps derive from constants, so that the plans for
// different shapes share it. An entry lasts as long as its constant. The zero
// Cache is empty, and a nil one keeps nothing.
type Cache struct {
	entries sync.Map // cacheKey to func() T
}

type cacheKey struct {
	constant weak.Pointer[tensor.Tensor]
	form     any
}

// Packed returns pack(), which it calls once for each constant and form. The
// form is a comparable value, of a type private to the caller, that holds all
// else on which the result depends. The result must not point to the constant.
func Packed[T any](c *Cache, constant *tensor.Tensor, form any, pack func() T) T {
	if c == nil {
		return pack()
	}
	key := cacheKey{weak.Make(constant), form}
	entry, found := c.entries.LoadOrStore(key, sync.OnceValue(pack))
	if !found {
		runtime.AddCleanup(constant, evict, eviction{weak.Make(c), key})
	}
	return entry.(func() T)()
}

type eviction struct {
	cache weak.Pointer[Cache]
	key   cacheKey
}

func evict(e eviction) {
	if c := e.cache.Value(); c != nil {
		c.entries.Delete(e.key)
	}
}
