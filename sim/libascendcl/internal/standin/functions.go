//go:build linux

package standin

// function is how one of the library's exports is done.
type function struct {
	method any // of call; its result, if any, is the C function's, and that is a status otherwise
	kind   kind
}

// kind says what an injected fault does to a function.
type kind int

const (
	plain    kind = iota // it does nothing, and fails
	releases             // it does its work and then fails, since a caller cannot try again safely
	exempt               // it is how faults are set and read
)

// functions holds all that the stand-in implements. Every other export fails by name.
var functions = map[string]function{
	"aclInit":                           {(*call).aclInit, plain},
	"aclFinalize":                       {(*call).aclFinalize, releases},
	"aclGetRecentErrMsg":                {(*call).aclGetRecentErrMsg, exempt},
	"aclrtGetVersion":                   {(*call).aclrtGetVersion, plain},
	"aclrtGetSocName":                   {(*call).aclrtGetSocName, plain},
	"aclrtGetRunMode":                   {(*call).aclrtGetRunMode, plain},
	"aclrtGetDeviceCount":               {(*call).aclrtGetDeviceCount, plain},
	"aclrtSetDevice":                    {(*call).aclrtSetDevice, plain},
	"aclrtResetDevice":                  {(*call).aclrtResetDevice, releases},
	"aclrtGetDevice":                    {(*call).aclrtGetDevice, plain},
	"aclrtCreateContext":                {(*call).aclrtCreateContext, plain},
	"aclrtDestroyContext":               {(*call).aclrtDestroyContext, releases},
	"aclrtSetCurrentContext":            {(*call).aclrtSetCurrentContext, plain},
	"aclrtGetCurrentContext":            {(*call).aclrtGetCurrentContext, plain},
	"aclrtSetDeviceSatMode":             {(*call).aclrtSetDeviceSatMode, plain},
	"aclrtGetDeviceSatMode":             {(*call).aclrtGetDeviceSatMode, plain},
	"aclrtCreateStream":                 {(*call).aclrtCreateStream, plain},
	"aclrtCreateStreamWithConfig":       {(*call).aclrtCreateStreamWithConfig, plain},
	"aclrtDestroyStream":                {(*call).aclrtDestroyStream, releases},
	"aclrtSynchronizeStream":            {(*call).aclrtSynchronizeStream, plain},
	"aclrtSynchronizeStreamWithTimeout": {(*call).aclrtSynchronizeStreamWithTimeout, plain},
	"aclrtSynchronizeDevice":            {(*call).aclrtSynchronizeDevice, plain},
	"aclrtCreateEvent":                  {(*call).aclrtCreateEvent, plain},
	"aclrtDestroyEvent":                 {(*call).aclrtDestroyEvent, releases},
	"aclrtRecordEvent":                  {(*call).aclrtRecordEvent, plain},
	"aclrtSynchronizeEvent":             {(*call).aclrtSynchronizeEvent, plain},
	"aclrtStreamWaitEvent":              {(*call).aclrtStreamWaitEvent, plain},
	"aclrtEventElapsedTime":             {(*call).aclrtEventElapsedTime, plain},

	"aclrtMalloc":      {(*call).aclrtMalloc, plain},
	"aclrtMallocHost":  {(*call).aclrtMallocHost, plain},
	"aclrtFree":        {(*call).aclrtFree, releases},
	"aclrtFreeHost":    {(*call).aclrtFreeHost, releases},
	"aclrtMemFlush":    {(*call).aclrtMemFlush, plain},
	"aclrtGetMemInfo":  {(*call).aclrtGetMemInfo, plain},
	"aclrtMemcpy":      {(*call).aclrtMemcpy, plain},
	"aclrtMemcpyAsync": {(*call).aclrtMemcpyAsync, plain},
	"aclrtMemset":      {(*call).aclrtMemset, plain},
	"aclrtMemsetAsync": {(*call).aclrtMemsetAsync, plain},

	"aclCreateDataBuffer":          {(*call).aclCreateDataBuffer, plain},
	"aclDestroyDataBuffer":         {(*call).aclDestroyDataBuffer, releases},
	"aclGetDataBufferAddr":         {(*call).aclGetDataBufferAddr, plain},
	"aclGetDataBufferSizeV2":       {(*call).aclGetDataBufferSizeV2, plain},
	"aclGetDataBufferSize":         {(*call).aclGetDataBufferSize, plain},
	"aclUpdateDataBuffer":          {(*call).aclUpdateDataBuffer, plain},
	"aclmdlCreateDataset":          {(*call).aclmdlCreateDataset, plain},
	"aclmdlDestroyDataset":         {(*call).aclmdlDestroyDataset, releases},
	"aclmdlAddDatasetBuffer":       {(*call).aclmdlAddDatasetBuffer, plain},
	"aclmdlGetDatasetNumBuffers":   {(*call).aclmdlGetDatasetNumBuffers, plain},
	"aclmdlGetDatasetBuffer":       {(*call).aclmdlGetDatasetBuffer, plain},
	"aclmdlGetDatasetTensorDesc":   {(*call).aclmdlGetDatasetTensorDesc, plain},
	"aclmdlSetDatasetTensorDesc":   {(*call).aclmdlSetDatasetTensorDesc, plain},
	"aclCreateTensorDesc":          {(*call).aclCreateTensorDesc, plain},
	"aclDestroyTensorDesc":         {(*call).aclDestroyTensorDesc, releases},
	"aclGetTensorDescType":         {(*call).aclGetTensorDescType, plain},
	"aclGetTensorDescFormat":       {(*call).aclGetTensorDescFormat, plain},
	"aclGetTensorDescNumDims":      {(*call).aclGetTensorDescNumDims, plain},
	"aclGetTensorDescDim":          {(*call).aclGetTensorDescDim, plain},
	"aclGetTensorDescDimV2":        {(*call).aclGetTensorDescDimV2, plain},
	"aclGetTensorDescElementCount": {(*call).aclGetTensorDescElementCount, plain},
	"aclGetTensorDescSize":         {(*call).aclGetTensorDescSize, plain},
	"aclDataTypeSize":              {(*call).aclDataTypeSize, plain},
	"aclFloat16ToFloat":            {(*call).aclFloat16ToFloat, plain},
	"aclFloatToFloat16":            {(*call).aclFloatToFloat16, plain},

	"aclmdlLoadFromFile":             {(*call).aclmdlLoadFromFile, plain},
	"aclmdlLoadFromMem":              {(*call).aclmdlLoadFromMem, plain},
	"aclmdlLoadFromFileWithMem":      {(*call).aclmdlLoadFromFileWithMem, plain},
	"aclmdlLoadFromMemWithMem":       {(*call).aclmdlLoadFromMemWithMem, plain},
	"aclmdlQuerySize":                {(*call).aclmdlQuerySize, plain},
	"aclmdlQuerySizeFromMem":         {(*call).aclmdlQuerySizeFromMem, plain},
	"aclmdlUnload":                   {(*call).aclmdlUnload, releases},
	"aclmdlCreateDesc":               {(*call).aclmdlCreateDesc, plain},
	"aclmdlDestroyDesc":              {(*call).aclmdlDestroyDesc, releases},
	"aclmdlGetDesc":                  {(*call).aclmdlGetDesc, plain},
	"aclmdlGetDescFromFile":          {(*call).aclmdlGetDescFromFile, plain},
	"aclmdlGetNumInputs":             {(*call).aclmdlGetNumInputs, plain},
	"aclmdlGetNumOutputs":            {(*call).aclmdlGetNumOutputs, plain},
	"aclmdlGetInputSizeByIndex":      {(*call).aclmdlGetInputSizeByIndex, plain},
	"aclmdlGetOutputSizeByIndex":     {(*call).aclmdlGetOutputSizeByIndex, plain},
	"aclmdlGetInputNameByIndex":      {(*call).aclmdlGetInputNameByIndex, plain},
	"aclmdlGetOutputNameByIndex":     {(*call).aclmdlGetOutputNameByIndex, plain},
	"aclmdlGetInputDataType":         {(*call).aclmdlGetInputDataType, plain},
	"aclmdlGetOutputDataType":        {(*call).aclmdlGetOutputDataType, plain},
	"aclmdlGetInputFormat":           {(*call).aclmdlGetInputFormat, plain},
	"aclmdlGetOutputFormat":          {(*call).aclmdlGetOutputFormat, plain},
	"aclmdlGetInputDims":             {(*call).aclmdlGetInputDims, plain},
	"aclmdlGetOutputDims":            {(*call).aclmdlGetOutputDims, plain},
	"aclmdlGetCurOutputDims":         {(*call).aclmdlGetCurOutputDims, plain},
	"aclmdlGetInputIndexByName":      {(*call).aclmdlGetInputIndexByName, plain},
	"aclmdlGetOutputIndexByName":     {(*call).aclmdlGetOutputIndexByName, plain},
	"aclmdlGetDynamicBatch":          {(*call).aclmdlGetDynamicBatch, plain},
	"aclmdlGetDynamicHW":             {(*call).aclmdlGetDynamicHW, plain},
	"aclmdlGetInputDynamicGearCount": {(*call).aclmdlGetInputDynamicGearCount, plain},
	"aclmdlGetInputDynamicDims":      {(*call).aclmdlGetInputDynamicDims, plain},
	"aclmdlSetDynamicBatchSize":      {(*call).aclmdlSetDynamicBatchSize, plain},
	"aclmdlSetDynamicHWSize":         {(*call).aclmdlSetDynamicHWSize, plain},
	"aclmdlSetInputDynamicDims":      {(*call).aclmdlSetInputDynamicDims, plain},
	"aclmdlExecute":                  {(*call).aclmdlExecute, plain},
	"aclmdlExecuteAsync":             {(*call).aclmdlExecuteAsync, plain},

	"aclrtMallocAlign32":   {(*call).aclrtMalloc, plain},
	"aclrtMallocCached":    {(*call).aclrtMalloc, plain},
	"aclrtMemInvalidate":   {(*call).aclrtMemFlush, plain},
	"aclmdlGetInputDimsV2": {(*call).aclmdlGetInputDims, plain},

	"GeApiWrapper_OfflineCompile_BuildInitialize": {(*call).geInitialize, plain},
	"GeApiWrapper_OfflineCompile_BuildFinalize":   {(*call).geFinalize, releases},
	"GeApiWrapper_OfflineCompile_BuildModel":      {(*call).geBuildModel, plain},
	"GeApiWrapper_OfflineCompile_SaveModel":       {(*call).geSaveModel, plain},
	"GeApiWrapper_Graph_CreateGraph":              {(*call).geCreateGraph, plain},
	"GeApiWrapper_Graph_LoadFromAir":              {(*call).geLoadFromAir, plain},
	"GeApiWrapper_Graph_DestroyGraph":             {(*call).geDestroyGraph, releases},
	"GeApiWrapper_ModelBuffer_GetLength":          {(*call).geModelLength, plain},
	"GeApiWrapper_ModelBuffer_Destroy":            {(*call).geDestroyModel, releases},
	"GeApiWrapper_GEGetErrorMsg":                  {(*call).geErrorText, exempt},

	"belaySimFail":   {(*call).belaySimFail, exempt},
	"belaySimFailed": {(*call).belaySimFailed, exempt},
	"belaySimLeaks":  {(*call).belaySimLeaks, exempt},
}
