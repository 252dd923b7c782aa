//go:build linux

package standin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/aclabi/abitest"
)

func TestFunctionsMatchThePublishedABI(t *testing.T) {
	abi := abitest.Load(t)
	for name, f := range functions {
		if strings.HasPrefix(name, "belaySim") {
			continue
		}
		method := reflect.TypeOf(f.method)
		results := slices.Collect(method.Outs())
		published, _ := abi.Function(name)
		switch published.Return {
		case "aclError":
			results = append(results, reflect.TypeFor[int32]())
		case "graphStatus":
			results = append(results, reflect.TypeFor[uint32]())
		}
		if err := abi.MatchFunction(name, slices.Collect(method.Ins())[1:], results); err != nil {
			t.Error(err)
		}
	}
}

func TestWhatApplicationsCallIsImplemented(t *testing.T) {
	abi := abitest.Load(t)
	common := []string{
		"aclmdlQuerySize", "aclmdlLoadFromFileWithMem", "aclmdlGetDatasetNumBuffers", "aclGetDataBufferSize",
	}
	for _, name := range slices.Concat(abi.Meta.CoreFunctions, common, slices.Collect(maps.Keys(abi.Wrappers))) {
		if _, ok := functions[name]; !ok {
			t.Errorf("%s is not implemented", name)
		}
	}
}

func TestNumbersMatchThePublishedABI(t *testing.T) {
	abitest.Values(t, map[string]any{
		"ACL_ERROR_INVALID_PARAM":          errInvalidParam,
		"ACL_ERROR_UNINITIALIZE":           errUninitialized,
		"ACL_ERROR_REPEAT_INITIALIZE":      errRepeatInitialize,
		"ACL_ERROR_INVALID_FILE":           errInvalidFile,
		"ACL_ERROR_INVALID_MODEL_ID":       errInvalidModelID,
		"ACL_ERROR_PARSE_MODEL":            errParseModel,
		"ACL_ERROR_MODEL_INPUT_NOT_MATCH":  errInputMismatch,
		"ACL_ERROR_MODEL_OUTPUT_NOT_MATCH": errOutputMismatch,
		"ACL_ERROR_MODEL_NOT_DYNAMIC":      errNotDynamic,
		"ACL_ERROR_REPEAT_FINALIZE":        errRepeatFinalize,
		"ACL_ERROR_RT_PARAM_INVALID":       errRuntimeParam,
		"ACL_ERROR_RT_INVALID_DEVICEID":    errInvalidDevice,
		"ACL_ERROR_RT_CONTEXT_NULL":        errNoContext,
		"ACL_ERROR_RT_STREAM_CONTEXT":      errStreamContext,
		"ACL_ERROR_RT_MODEL_CONTEXT":       errModelContext,
		"ACL_ERROR_API_NOT_SUPPORT":        errNotSupported,
		"ACL_ERROR_RT_MEMORY_ALLOCATION":   errOutOfMemory,
		"ACL_ERROR_RT_FEATURE_NOT_SUPPORT": errFeature,
		"ACL_ERROR_INTERNAL_ERROR":         errInternal,
		"ACL_ERROR_RT_SOC_VERSION":         errSocVersion,
		"ACL_ERROR_RT_MODEL_EXECUTE":       errModelExecute,
		"ACL_ERROR_RT_THREAD_SUBSCRIBE":    errThreadSubscribe,
		"ACL_ERROR_RT_STREAM_SUBSCRIBE":    errStreamSubscribe,
		"ACL_ERROR_RT_STREAM_NO_CB_REG":    errNoCallbackThread,
		"ACL_ERROR_RT_REPORT_TIMEOUT":      errReportTimeout,
		"ACL_CALLBACK_BLOCK":               callbackBlocks,
		"ACL_DEVICE":                       runModeDevice,
		"ACL_HOST":                         runModeHost,
		"ACL_MEMCPY_HOST_TO_HOST":          hostToHost,
		"ACL_MEMCPY_HOST_TO_DEVICE":        hostToDevice,
		"ACL_MEMCPY_DEVICE_TO_HOST":        deviceToHost,
		"ACL_MEMCPY_DEVICE_TO_DEVICE":      deviceToDevice,
		"ACL_MEMCPY_DEFAULT":               copyByAddress,
		"ACL_RT_OVERFLOW_MODE_SATURATION":  overflowSaturates,
		"ACL_RT_OVERFLOW_MODE_INFNAN":      overflowIsInfNaN,
		"ACL_FORMAT_ND":                    formatND,
		"ACL_MAX_DIM_CNT":                  maxDims,
		"ACL_MAX_BATCH_NUM":                maxGears,
		"ACL_MAX_HW_NUM":                   maxGears,
		"ACL_DYNAMIC_TENSOR_NAME":          gearInputName,
		"ACL_MAJOR_VERSION":                majorVersion,
		"ACL_MINOR_VERSION":                minorVersion,
		"ACL_PATCH_VERSION":                patchVersion,
	})
	for number, dtype := range dataTypes {
		if dtype.Valid() {
			abitest.DataType(t, dtype, int32(number))
		}
	}
}
