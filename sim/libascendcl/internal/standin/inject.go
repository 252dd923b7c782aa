//go:build linux

package standin

import (
	"fmt"
	"strconv"
	"strings"
)

// injection is the call that is to fail.
type injection struct {
	function string // a name, anyFunction, or empty for none
	always   bool
	left     int64  // calls until the one that fails
	struck   string // the function that last failed
}

const anyFunction = "*"

// parse reads FUNCTION or FUNCTION:N.
func (in *injection) parse(functions map[string]function, setting string) error {
	if setting == "" {
		return nil
	}
	name, number, counted := strings.Cut(setting, ":")
	var nth int64
	if counted {
		var err error
		if nth, err = strconv.ParseInt(number, 10, 64); err != nil || nth < 1 {
			return fmt.Errorf("BELAY_SIM_FAIL is %q, want FUNCTION or FUNCTION:N with N from 1", setting)
		}
	}
	if err := in.set(functions, name, nth); err != nil {
		return fmt.Errorf("BELAY_SIM_FAIL: %w", err)
	}
	return nil
}

func (in *injection) set(functions map[string]function, name string, nth int64) error {
	if f, ok := functions[name]; name != anyFunction && (!ok || f.kind == exempt) {
		return fmt.Errorf("%q is not a function that the stand-in implements and can make fail", name)
	}
	*in = injection{function: name, always: nth == 0, left: nth}
	return nil
}

// strikes counts a call, and reports whether it is to fail.
func (in *injection) strikes(function string) bool {
	if in.function != function && in.function != anyFunction {
		return false
	}
	if in.left--; in.left != 0 && !in.always {
		return false
	}
	in.struck = function
	return true
}

func (c *call) belaySimFail(function text, nth int64) {
	err := c.injection.set(c.functions, function.read("function"), nth)
	require(err == nil, errInvalidParam, "%v", err)
}

func (c *call) belaySimFailed() text {
	if c.injection.struck == "" {
		return 0
	}
	return c.text(c.injection.struck)
}
