package ascend

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"github.com/belay/belay/ascend/internal/dl"
	"github.com/belay/belay/internal/simcann"
	"github.com/belay/belay/internal/toolkit"
	"github.com/belay/belay/internal/toolkit/toolkittest"
)

const chip = "Ascend910B1"

// scratch holds the toolkit and the cache that all tests share.
var scratch string

func TestMain(m *testing.M) {
	if toolkit.IsATC(os.Args[0]) {
		os.Exit(toolkit.ATC(os.Args[1:], os.Stdout))
	}
	var err error
	if scratch, err = os.MkdirTemp("", "ascend-test-"); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// standIn is what the stand-in offers to tests.
type standIn struct {
	Fail   func(function string, nth int64) int32 `c:"belaySimFail"`
	Failed func() string                          `c:"belaySimFailed"`
	Leaks  func() uint64                          `c:"belaySimLeaks"`

	Malloc func(memory *uintptr, size uint64, policy int32) int32                            `c:"aclrtMalloc"`
	Free   func(memory uintptr) int32                                                        `c:"aclrtFree"`
	Copy   func(dst uintptr, room uint64, src unsafe.Pointer, size uint64, kind int32) int32 `c:"aclrtMemcpy"`
}

var install = sync.OnceValues(func() (*standIn, error) {
	library, err := toolkittest.Library(scratch)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(scratch, "toolkit")
	config := simcann.Config{Chip: chip, Devices: 2, RunMode: simcann.Host}
	if err := toolkit.Write(root, toolkit.Parts{Config: config, Library: library, Compiler: self}); err != nil {
		return nil, err
	}
	s := new(standIn)
	return s, dl.Bind(s, filepath.Join(root, "lib64", toolkit.LibraryName))
})

// useStandIn makes the stand-in the test's CANN, and checks afterwards that nothing has leaked.
func useStandIn(t testing.TB) *standIn {
	t.Helper()
	toolkittest.Require(t)
	s, err := install()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("ASCEND_HOME_PATH", filepath.Join(scratch, "toolkit"))
	t.Setenv("BELAY_CACHE", filepath.Join(scratch, "cache"))
	t.Cleanup(func() {
		s.Fail("*", -1)
		if leaks := s.Leaks(); leaks != 0 {
			t.Errorf("%d things have leaked", leaks)
		}
	})
	return s
}
