package acl

import (
	"unsafe"

	"github.com/belay/belay/tensor"
)

// Address is a pointer to device memory, which the host may not follow.
type Address uintptr

// handle is a pointer to one of AscendCL's own objects.
type handle uintptr

// Status is an aclError.
type Status int32

// functions is the part of AscendCL that belay calls. A test holds all of this file to the published ABI.
type functions struct {
	Init         func(config *byte) Status  `c:"aclInit"`
	Finalize     func() Status              `c:"aclFinalize"`
	RecentErrMsg func() string              `c:"aclGetRecentErrMsg"`
	SocName      func() string              `c:"aclrtGetSocName"`
	RunMode      func(mode *int32) Status   `c:"aclrtGetRunMode"`
	DeviceCount  func(count *uint32) Status `c:"aclrtGetDeviceCount"`

	SetDevice         func(device int32) Status                  `c:"aclrtSetDevice"`
	ResetDevice       func(device int32) Status                  `c:"aclrtResetDevice"`
	CreateContext     func(context *handle, device int32) Status `c:"aclrtCreateContext"`
	DestroyContext    func(context handle) Status                `c:"aclrtDestroyContext"`
	SetCurrentContext func(context handle) Status                `c:"aclrtSetCurrentContext"`

	Malloc  func(memory *Address, size uint64, policy int32) Status `c:"aclrtMalloc"`
	Free    func(memory Address) Status                             `c:"aclrtFree"`
	MemInfo func(kind int32, free, total *uint64) Status            `c:"aclrtGetMemInfo"`

	CopyIn  func(dst Address, room uint64, src unsafe.Pointer, size uint64, kind int32) Status `c:"aclrtMemcpy"`
	CopyOut func(dst unsafe.Pointer, room uint64, src Address, size uint64, kind int32) Status `c:"aclrtMemcpy"`

	CreateDataBuffer  func(memory Address, size uint64) handle                `c:"aclCreateDataBuffer"`
	UpdateDataBuffer  func(buffer handle, memory Address, size uint64) Status `c:"aclUpdateDataBuffer"`
	DataBufferAddr    func(buffer handle) Address                             `c:"aclGetDataBufferAddr"`
	DataBufferSize    func(buffer handle) uint64                              `c:"aclGetDataBufferSizeV2"`
	DestroyDataBuffer func(buffer handle) Status                              `c:"aclDestroyDataBuffer"`

	CreateDataset        func() handle                                   `c:"aclmdlCreateDataset"`
	AddDatasetBuffer     func(dataset, buffer handle) Status             `c:"aclmdlAddDatasetBuffer"`
	SetDatasetTensorDesc func(dataset, desc handle, index uint64) Status `c:"aclmdlSetDatasetTensorDesc"`
	DatasetTensorDesc    func(dataset handle, index uint64) handle       `c:"aclmdlGetDatasetTensorDesc"`
	DestroyDataset       func(dataset handle) Status                     `c:"aclmdlDestroyDataset"`

	CreateTensorDesc  func(dtype, rank int32, sizes *int64, format int32) handle `c:"aclCreateTensorDesc"`
	TensorDescNumDims func(desc handle) uint64                                   `c:"aclGetTensorDescNumDims"`
	TensorDescDim     func(desc handle, axis uint64, size *int64) Status         `c:"aclGetTensorDescDimV2"`
	DestroyTensorDesc func(desc handle)                                          `c:"aclDestroyTensorDesc"`

	LoadFromFile func(path string, model *uint32) Status           `c:"aclmdlLoadFromFile"`
	Execute      func(model uint32, inputs, outputs handle) Status `c:"aclmdlExecute"`
	Unload       func(model uint32) Status                         `c:"aclmdlUnload"`

	CreateDesc     func() handle                                        `c:"aclmdlCreateDesc"`
	GetDesc        func(desc handle, model uint32) Status               `c:"aclmdlGetDesc"`
	NumInputs      func(desc handle) uint64                             `c:"aclmdlGetNumInputs"`
	NumOutputs     func(desc handle) uint64                             `c:"aclmdlGetNumOutputs"`
	InputSize      func(desc handle, index uint64) uint64               `c:"aclmdlGetInputSizeByIndex"`
	OutputSize     func(desc handle, index uint64) uint64               `c:"aclmdlGetOutputSizeByIndex"`
	InputDataType  func(desc handle, index uint64) int32                `c:"aclmdlGetInputDataType"`
	OutputDataType func(desc handle, index uint64) int32                `c:"aclmdlGetOutputDataType"`
	InputIndex     func(desc handle, name string, index *uint64) Status `c:"aclmdlGetInputIndexByName"`
	CurOutputDims  func(desc handle, index uint64, dims *ioDims) Status `c:"aclmdlGetCurOutputDims"`
	DestroyDesc    func(desc handle) Status                             `c:"aclmdlDestroyDesc"`

	SetBatch func(model uint32, inputs handle, index, batch uint64) Status        `c:"aclmdlSetDynamicBatchSize"`
	SetHW    func(model uint32, inputs handle, index, h, w uint64) Status         `c:"aclmdlSetDynamicHWSize"`
	SetDims  func(model uint32, inputs handle, index uint64, dims *ioDims) Status `c:"aclmdlSetInputDynamicDims"`

	// Only the stand-in has this one.
	Leaks func() uint64 `c:"belaySimLeaks" optional:"true"`
}

// ioDims is an aclmdlIODims.
type ioDims struct {
	name     [128]byte //nolint:unused // AscendCL writes it.
	dimCount uint64
	dims     [maxDims]int64
}

const (
	maxDims       = 128
	gearInputName = "ascend_mbatch_shape_data"

	runModeDevice      = 0
	mallocHugeFirst    = 0
	memcpyHostToDevice = 1
	memcpyDeviceToHost = 2
	formatND           = 2
	memoryDDR          = 0
	memoryHBM          = 1

	statusRepeatInitialize Status = 100002
)

// meanings explains the codes that a user can do something about.
var meanings = map[Status]string{
	100000: "invalid parameter",
	107001: "no such device",
	107002: "no context on this thread",
	207001: "out of device memory",
	507011: "the model failed to execute",
	507015: "AI Core fault",
	507018: "AI CPU fault",
	507033: "the device cannot be opened",
	507899: "driver fault",
}

// dataTypes gives the aclDataType of each type that AscendCL lays out in memory as package tensor does.
var dataTypes = map[tensor.DType]int32{
	tensor.Float32: 0, tensor.Float16: 1, tensor.Int8: 2, tensor.Int32: 3, tensor.Uint8: 4, tensor.Int16: 6,
	tensor.Uint16: 7, tensor.Uint32: 8, tensor.Int64: 9, tensor.Uint64: 10, tensor.Float64: 11, tensor.Bool: 12,
	tensor.Complex64: 16, tensor.Complex128: 17, tensor.BFloat16: 27,
	tensor.Float8E5M2: 35, tensor.Float8E4M3FN: 36, tensor.Float8E8M0: 37,
}
