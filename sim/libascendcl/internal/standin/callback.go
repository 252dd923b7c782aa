//go:build linux

package standin

import "time"

// maxReports is the number of callbacks that may wait for a thread before a stream waits too.
const maxReports = 1024

// callback is a function of the application's, which a stream has reached.
type callback struct {
	function, argument address
	done               chan struct{}
}

func (c *call) aclrtSubscribeReport(thread uint64, h handle) {
	s := c.stream(h)
	require(s.reports == nil, errStreamSubscribe, "the stream has a thread for its callbacks already")
	if c.reports[thread] == nil {
		c.reports[thread] = make(chan callback, maxReports)
	}
	s.reports = c.reports[thread]
}

func (c *call) aclrtUnSubscribeReport(thread uint64, h handle) {
	s := c.stream(h)
	require(s.reports != nil && s.reports == c.reports[thread], errStreamSubscribe,
		"thread %d does not run the stream's callbacks", thread)
	s.reports = nil
}

// aclrtLaunchCallback sets the stream going, since an application may wait for nothing but the callback.
func (c *call) aclrtLaunchCallback(function, argument address, blockType int32, h handle) {
	s := c.stream(h)
	require(function != 0, errInvalidParam, "fn is null")
	require(s.reports != nil, errNoCallbackThread, "no thread runs the stream's callbacks: call aclrtSubscribeReport")
	reports, launched, reached := s.reports, callback{function, argument, make(chan struct{})}, false
	s.submit(func(c *call) {
		reached = true
		c.unlocked(func() {
			if reports <- launched; blockType == callbackBlocks {
				<-launched.done
			}
		})
	})
	worker := &call{c.Library, new(Thread)}
	go func() {
		worker.mu.Lock()
		defer worker.mu.Unlock()
		worker.advance(s, func() bool { return reached })
	}()
}

func (c *call) aclrtProcessReport(milliseconds int32) {
	require(milliseconds > 0 || milliseconds == -1, errInvalidParam, "the timeout is %d", milliseconds)
	reports := c.reports[c.thread.id]
	require(reports != nil, errThreadSubscribe, "aclrtSubscribeReport has not named this thread")
	var timeout <-chan time.Time
	if milliseconds > 0 {
		timeout = time.After(time.Duration(milliseconds) * time.Millisecond)
	}
	c.unlocked(func() {
		select {
		case next := <-reports:
			c.CallBack(uintptr(next.function), uintptr(next.argument))
			close(next.done)
		case <-timeout:
			reject(errReportTimeout, "no callback came within %d ms", milliseconds)
		}
	})
}
