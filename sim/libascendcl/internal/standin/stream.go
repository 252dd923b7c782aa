//go:build linux

package standin

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// stream holds work back until something waits for it, so that an application that forgets to wait sees
// stale data here, and not only on a busy card.
type stream struct {
	context *deviceContext
	tasks   []func(*call)
	running sync.Mutex    // held by the thread that is working through the tasks
	reports chan callback // of the thread that runs its callbacks, if any
	failure *rejection    // of a task, until a synchronisation reports it
}

func (*stream) kind() string { return "stream" }

// stream returns a stream of the current context; null is its default one.
func (c *call) stream(h handle) *stream {
	context := c.context()
	if h == 0 {
		return context.stream
	}
	s := get[*stream](c, h)
	require(s.context == context, errStreamContext, "the stream belongs to another context than this thread's")
	return s
}

func (s *stream) submit(task func(*call)) { s.tasks = append(s.tasks, task) }

// advance does a stream's tasks until done reports true, or there are none.
func (c *call) advance(s *stream, done func() bool) {
	c.unlocked(s.running.Lock)
	defer s.running.Unlock()
	for len(s.tasks) > 0 && !done() {
		task := s.tasks[0]
		s.tasks = s.tasks[1:]
		if failure := attempt(func() { task(c) }); s.failure == nil {
			s.failure = failure
		}
	}
}

func (c *call) synchronize(s *stream) {
	c.advance(s, func() bool { return false })
	if failure := s.failure; failure != nil {
		s.failure = nil
		reject(failure.status, "a task of the stream failed: %s", failure.reason)
	}
}

func (c *call) aclrtCreateStream(h *handle) {
	given(h, "stream")
	*h = c.add(&stream{context: c.context()})
}

func (c *call) aclrtCreateStreamWithConfig(h *handle, _, _ uint32) { c.aclrtCreateStream(h) }

func (c *call) aclrtDestroyStream(h handle) {
	c.stream(h)
	c.synchronize(remove[*stream](c, h))
}

func (c *call) aclrtSynchronizeStream(h handle) { c.synchronize(c.stream(h)) }

func (c *call) aclrtSynchronizeStreamWithTimeout(h handle, _ int32) { c.aclrtSynchronizeStream(h) }

func (c *call) aclrtSynchronizeDevice() {
	context := c.context()
	for _, h := range slices.Sorted(maps.Keys(c.objects)) {
		if s, ok := c.objects[h].(*stream); ok && s.context == context {
			c.synchronize(s)
		}
	}
	c.synchronize(context.stream)
}

// event refers to the place in a stream where it was last recorded.
type event struct{ mark *mark }

type mark struct {
	stream  *stream
	reached time.Time
}

func (*event) kind() string { return "event" }

func (c *call) aclrtCreateEvent(h *handle) {
	c.context()
	given(h, "event")
	*h = c.add(&event{})
}

func (c *call) aclrtDestroyEvent(h handle) { remove[*event](c, h) }

func (c *call) aclrtRecordEvent(h, onStream handle) {
	e, m := get[*event](c, h), &mark{stream: c.stream(onStream)}
	e.mark = m
	m.stream.submit(func(*call) { m.reached = time.Now() })
}

// await returns at once for an event that was never recorded.
func (c *call) await(m *mark) {
	if m != nil && m.reached.IsZero() {
		c.advance(m.stream, func() bool { return !m.reached.IsZero() })
	}
}

func (c *call) aclrtSynchronizeEvent(h handle) { c.await(get[*event](c, h).mark) }

func (c *call) aclrtStreamWaitEvent(waiting, h handle) {
	m := get[*event](c, h).mark
	c.stream(waiting).submit(func(c *call) { c.await(m) })
}

func (c *call) aclrtEventElapsedTime(milliseconds *float32, start, end handle) {
	reached := func(h handle) time.Time {
		m := get[*event](c, h).mark
		require(m != nil && !m.reached.IsZero(), errRuntimeParam, "the event has not been recorded and waited for")
		return m.reached
	}
	*given(milliseconds, "ms") = float32(reached(end).Sub(reached(start)).Seconds() * 1000)
}
