package build

import (
	"reflect"
	"testing"

	"github.com/belay/belay/internal/aclabi/abitest"
)

func TestWrappersMatchThePublishedABI(t *testing.T) {
	abitest.Bindings(t, reflect.TypeFor[geFunctions]())
}
