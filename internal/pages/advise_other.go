//go:build !linux

package pages

func preferHuge([]byte) {}
func populate([]byte)   {}
