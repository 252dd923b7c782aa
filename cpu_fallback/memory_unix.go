//go:build linux || darwin

package cpu_fallback

import "syscall"

// addressSpace returns the bytes that the process may map.
func addressSpace() uint64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_AS, &limit) // fails only on a bad argument
	return limit.Cur
}
