package pages

import "golang.org/x/sys/unix"

func preferHuge(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
func populate(b []byte)   { _ = unix.Madvise(b, unix.MADV_POPULATE_WRITE) }
