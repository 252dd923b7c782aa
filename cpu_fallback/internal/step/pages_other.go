//go:build !linux

package step

func preferHugePages([]byte) {}
