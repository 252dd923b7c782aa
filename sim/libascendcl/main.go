//go:build linux

// Libascendcl is the stand-in for CANN's libraries: AscendCL and GE's C wrappers, on top of the simulator.
// It is built with -buildmode=c-shared, and belay sim-toolkit installs it.
package main

//go:generate go run ../../tools/aclgen -header ../../internal/toolkit/files/acl.h -exports exports.c

/*
#cgo LDFLAGS: -ldl -lpthread
#include <stdlib.h>

#include "bridge.h"
*/
import "C"

import (
	"unsafe"

	"github.com/belay/belay/sim/libascendcl/internal/standin"
)

var library *standin.Library

// belayGoStart is called once, with the path of this library. It returns the size of a thread's state.
//
//export belayGoStart
func belayGoStart(path *C.char) C.size_t {
	library = standin.New(C.GoString(path), standin.Host{Getenv: getenv, CallBack: callBack})
	return C.size_t(unsafe.Sizeof(standin.Thread{}))
}

//export belayGoCall
func belayGoCall(thread unsafe.Pointer, name *C.char, args *unsafe.Pointer, result unsafe.Pointer) C.int32_t {
	return C.int32_t(library.Call((*standin.Thread)(thread), C.GoString(name), args, result))
}

// getenv sees what the application has set since it started, which os.Getenv does not.
func getenv(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}

func callBack(function, argument uintptr) {
	C.belay_sim_call_back(C.uintptr_t(function), C.uintptr_t(argument))
}

func main() {}
