//go:build !unix

package kerneltest

import "testing"

// betweenGuards returns plain memory: here the tests compare bits, but do not catch a stray access.
func betweenGuards(_ testing.TB, size, page int) []byte { return make([]byte, size+page)[:size] }
