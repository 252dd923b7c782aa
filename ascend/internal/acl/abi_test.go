package acl

import (
	"reflect"
	"testing"

	"github.com/belay/belay/internal/aclabi/abitest"
)

func TestFunctionsMatchThePublishedABI(t *testing.T) {
	abitest.Bindings(t, reflect.TypeFor[functions](), "belaySimLeaks")
}

func TestNumbersMatchThePublishedABI(t *testing.T) {
	abitest.Values(t, map[string]any{
		"ACL_MAX_DIM_CNT":             maxDims,
		"ACL_DYNAMIC_TENSOR_NAME":     gearInputName,
		"ACL_DEVICE":                  runModeDevice,
		"ACL_MEM_MALLOC_HUGE_FIRST":   mallocHugeFirst,
		"ACL_MEMCPY_HOST_TO_DEVICE":   memcpyHostToDevice,
		"ACL_MEMCPY_DEVICE_TO_HOST":   memcpyDeviceToHost,
		"ACL_FORMAT_ND":               formatND,
		"ACL_DDR_MEM":                 memoryDDR,
		"ACL_HBM_MEM":                 memoryHBM,
		"ACL_ERROR_REPEAT_INITIALIZE": statusRepeatInitialize,
	})
	for dtype, number := range dataTypes {
		abitest.DataType(t, dtype, number)
	}
}

func TestMeaningsAreOfThePublishedCodes(t *testing.T) {
	names := map[string]string{
		"invalid parameter":           "ACL_ERROR_INVALID_PARAM",
		"no such device":              "ACL_ERROR_RT_INVALID_DEVICEID",
		"no context on this thread":   "ACL_ERROR_RT_CONTEXT_NULL",
		"out of device memory":        "ACL_ERROR_RT_MEMORY_ALLOCATION",
		"the model failed to execute": "ACL_ERROR_RT_MODEL_EXECUTE",
		"AI Core fault":               "ACL_ERROR_RT_AICORE_EXCEPTION",
		"AI CPU fault":                "ACL_ERROR_RT_AICPU_EXCEPTION",
		"the device cannot be opened": "ACL_ERROR_RT_DEV_SETUP_ERROR",
		"driver fault":                "ACL_ERROR_RT_DRV_INTERNAL_ERROR",
	}
	values := map[string]any{}
	for status, meaning := range meanings {
		values[names[meaning]] = status
	}
	abitest.Values(t, values)
}
