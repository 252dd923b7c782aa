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
	entries sync.Map // cacheKey to func() T, or to the weak.Pointer of Interned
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

// Interned returns build(), or what it returned for the same form, if a step still holds that.
func Interned[T any](c *Cache, form any, build func() (*T, error)) (*T, error) {
	if c == nil {
		return build()
	}
	key := cacheKey{form: form}
	if entry, found := c.entries.Load(key); found {
		if kept := entry.(weak.Pointer[T]).Value(); kept != nil {
			return kept, nil
		}
	}
	built, err := build()
	if err == nil {
		c.entries.Store(key, weak.Make(built))
		runtime.AddCleanup(built, evict, eviction{weak.Make(c), key})
	}
	return built, err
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
