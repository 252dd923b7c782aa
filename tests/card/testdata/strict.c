// Uses and misuses AscendCL, and checks each answer against the documents.
//
//     strict FIXED.om GEARED.om
//
// Both models add two float32 inputs: of the shape [2,3], and of [1,3] or [4,3].
#include <acl/acl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int failures, on_board;

static void expect(int ok, int line, const char* what, const char* text) {
    if (!ok) failures++, printf("line %d: %s [%s]\n", line, what, text ? text : "");
}

static void refused(int status, int want, const char* words, int line, const char* call) {
    const char* text = aclGetRecentErrMsg();
    expect(status != 0 && (want == 0 || status == want) && text && strstr(text, words), line, call, text);
    expect(aclGetRecentErrMsg() == NULL, line, "the text is cleared once read", 0);
}

#define TRUE(condition) expect(condition, __LINE__, #condition, 0)
#define OK(call) do { int status = call; expect(status == 0, __LINE__, #call, aclGetRecentErrMsg()); } while (0)
#define FAILS(call, status, words) refused(call, status, words, __LINE__, #call)

enum { BYTES = 24 };
static const float ramp[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};

static void* device_copy(const void* data, size_t size) {
    void* memory = NULL;
    OK(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_NORMAL_ONLY));
    OK(aclrtMemcpy(memory, size, data, size, ACL_MEMCPY_HOST_TO_DEVICE));
    return memory;
}

static aclmdlDataset* make_dataset(int count, size_t size) {
    aclmdlDataset* dataset = aclmdlCreateDataset();
    while (count--) OK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(device_copy(ramp, size), size)));
    return dataset;
}

static void destroy_dataset(aclmdlDataset* dataset) {
    for (size_t i = 0; i < aclmdlGetDatasetNumBuffers(dataset); i++) {
        OK(aclrtFree(aclGetDataBufferAddr(aclmdlGetDatasetBuffer(dataset, i))));
        OK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, i)));
    }
    OK(aclmdlDestroyDataset(dataset));
}

static float element(aclmdlDataset* dataset, int index) {
    float value = 0;
    float* data = aclGetDataBufferAddr(aclmdlGetDatasetBuffer(dataset, 0));
    OK(aclrtMemcpy(&value, 4, data + index, 4, ACL_MEMCPY_DEVICE_TO_HOST));
    return value;
}

static void* other_thread(void* context) {
    void* memory;
    TRUE(aclGetRecentErrMsg() == NULL);
    FAILS(aclrtMalloc(&memory, 8, 0), ACL_ERROR_RT_CONTEXT_NULL, "no context");
    OK(aclrtSetCurrentContext(context));
    OK(aclrtMalloc(&memory, 8, 0));
    OK(aclrtFree(memory));
    return NULL;
}

static void test_threads(void) {
    aclrtContext context;
    pthread_t thread;
    OK(aclrtGetCurrentContext(&context));
    int status = aclrtSetDevice(9);
    pthread_create(&thread, NULL, other_thread, context);
    pthread_join(thread, NULL);
    FAILS(status, ACL_ERROR_RT_INVALID_DEVICEID, "aclrtSetDevice");
    FAILS(aclrtDestroyContext(context), 0, "default context");
}

// The kernel tells whether memory can be read, without a signal.
static int readable(const void* memory) {
    int ends[2];
    TRUE(pipe(ends) == 0);
    int ok = write(ends[1], memory, 1) == 1;
    close(ends[0]), close(ends[1]);
    return ok;
}

static void test_memory(void) {
    char host[2 * BYTES], *device = device_copy(ramp, BYTES);
    void *memory, *pinned;
    TRUE((uintptr_t)device % 64 == 0 && readable(device) == on_board);
    FAILS(aclrtMalloc(&memory, 0, 0), ACL_ERROR_INVALID_PARAM, "size is 0");
    FAILS(aclrtMallocHost(&memory, 0), ACL_ERROR_INVALID_PARAM, "size is 0");
    FAILS(aclrtMalloc(&memory, (size_t)-1, 0), ACL_ERROR_RT_MEMORY_ALLOCATION, "free");
    FAILS(aclrtMalloc(NULL, 8, 0), ACL_ERROR_INVALID_PARAM, "null");
    FAILS(aclrtMemcpy(device, BYTES - 1, host, BYTES, ACL_MEMCPY_HOST_TO_DEVICE), 0, "too short");
    FAILS(aclrtMemcpy(device + 1, BYTES, host, BYTES, ACL_MEMCPY_HOST_TO_DEVICE), 0, "too short");
    FAILS(aclrtMemcpy(host, sizeof host, device, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST), 0, "too short");
    if (on_board) {
        OK(aclrtMemcpy(host, BYTES, device, BYTES, ACL_MEMCPY_DEVICE_TO_DEVICE));
    } else {
        FAILS(aclrtMemcpy(host, BYTES, ramp, BYTES, ACL_MEMCPY_HOST_TO_DEVICE), 0, "is host memory");
        FAILS(aclrtMemcpy(host, BYTES, device, BYTES, ACL_MEMCPY_HOST_TO_HOST), 0, "is device memory");
    }
    OK(aclrtMemset(device + 4, 4, 7, 2));
    OK(aclrtMemcpy(host, BYTES, device, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    TRUE(host[3] == 0x3f && host[4] == 7 && host[5] == 7 && host[6] == 0);

    OK(aclrtMallocHost(&pinned, 8));
    FAILS(aclrtFree(pinned), 0, "did not come from aclrtMalloc");
    FAILS(aclrtFree(device + 8), 0, "did not come from aclrtMalloc");
    FAILS(aclrtFreeHost(device), 0, "did not come from aclrtMallocHost");
    TRUE(belaySimLeaks() == 3);  // with the open device
    OK(aclrtFreeHost(pinned));
    OK(aclrtFree(device));
    TRUE(!readable(device) && !readable(pinned));
    FAILS(aclrtFree(device), 0, "freed twice");
    FAILS(aclrtMemcpy(host, 4, device, 4, ACL_MEMCPY_DEVICE_TO_HOST), 0, "after it was freed");
    for (int i = 0; i < 5000; i++) OK(aclrtFree(device_copy(ramp, 4)));
}

static void test_misuse_of_a_model(uint32_t model, aclmdlDataset* inputs, aclmdlDataset* outputs) {
    aclDataBuffer* buffers[] = {aclmdlGetDatasetBuffer(inputs, 1), aclmdlGetDatasetBuffer(outputs, 0)};
    for (int i = 0; i < 2; i++) {
        void *own = aclGetDataBufferAddr(buffers[i]), *freed = device_copy(ramp, BYTES), *small = device_copy(ramp, 8);
        float host[6];
        OK(aclrtFree(freed));
        struct { void* data; size_t size; const char* words; } cases[] = {
            {host, BYTES, "is host memory"}, {freed, BYTES, "after it was freed"},
            {own, BYTES - 1, "too short"}, {small, BYTES, "too short"},
        };
        for (int k = 0; k < 4; k++) {
            OK(aclUpdateDataBuffer(buffers[i], cases[k].data, cases[k].size));
            FAILS(aclmdlExecute(model, inputs, outputs), 0, cases[k].words);
        }
        OK(aclrtFree(small));
        OK(aclUpdateDataBuffer(buffers[i], own, BYTES));
    }
    FAILS(aclmdlExecute(model, outputs, outputs), ACL_ERROR_MODEL_INPUT_NOT_MATCH, "1 buffers");
    FAILS(aclmdlExecute(model, (aclmdlDataset*)buffers[0], outputs), 0, "is a data buffer");
    FAILS(aclmdlSetDynamicBatchSize(model, inputs, 2, 1), ACL_ERROR_MODEL_NOT_DYNAMIC, "dynamic_batch_size");

    aclrtContext first, second;
    OK(aclrtGetCurrentContext(&first));
    OK(aclrtCreateContext(&second, 0));
    FAILS(aclmdlExecute(model, inputs, outputs), ACL_ERROR_RT_MODEL_CONTEXT, "another context");
    OK(aclrtDestroyContext(second));
    FAILS(aclrtSetCurrentContext(second), 0, "after it was destroyed");
    OK(aclrtSetCurrentContext(first));
}

static void test_stream(uint32_t model, aclmdlDataset* inputs, aclmdlDataset* outputs) {
    aclrtStream stream;
    aclrtEvent start, end;
    float ms = -1;
    OK(aclrtCreateStream(&stream));
    OK(aclrtCreateEvent(&start));
    OK(aclrtCreateEvent(&end));
    OK(aclrtMemset(aclGetDataBufferAddr(aclmdlGetDatasetBuffer(outputs, 0)), BYTES, 0, BYTES));
    OK(aclrtRecordEvent(start, stream));
    OK(aclmdlExecuteAsync(model, inputs, outputs, stream));
    OK(aclrtRecordEvent(end, stream));
    TRUE(element(outputs, 5) == 0);  // nothing has waited for it yet
    FAILS(aclrtEventElapsedTime(&ms, start, end), 0, "waited for");
    OK(aclrtSynchronizeEvent(end));
    OK(aclrtEventElapsedTime(&ms, start, end));
    TRUE(element(outputs, 5) == 12 && ms > 0);

    void* early = device_copy(ramp, BYTES);
    OK(aclrtMemsetAsync(early, BYTES, 0, BYTES, stream));
    OK(aclrtFree(early));
    FAILS(aclrtSynchronizeStream(stream), 0, "after it was freed");
    OK(aclrtSynchronizeDevice());
    OK(aclrtDestroyEvent(start));
    OK(aclrtDestroyEvent(end));
    OK(aclrtDestroyStream(stream));
    FAILS(aclrtSynchronizeStream(stream), 0, "after it was destroyed");
}

struct listener { aclrtContext context; aclmdlDataset* outputs; pthread_barrier_t subscribed; float seen; };

static void on_result(void* data) {
    struct listener* listener = data;
    listener->seen = element(listener->outputs, 5);
}

static void* listen(void* data) {
    struct listener* listener = data;
    OK(aclrtSetCurrentContext(listener->context));
    pthread_barrier_wait(&listener->subscribed);
    OK(aclrtProcessReport(-1));
    FAILS(aclrtProcessReport(1), ACL_ERROR_RT_REPORT_TIMEOUT, "no callback");
    return NULL;
}

// A callback comes after the work before it, although nothing waits for the stream.
static void test_callback(uint32_t model, aclmdlDataset* inputs, aclmdlDataset* outputs) {
    struct listener listener = {.outputs = outputs};
    pthread_t thread;
    OK(aclrtGetCurrentContext(&listener.context));
    pthread_barrier_init(&listener.subscribed, NULL, 2);
    pthread_create(&thread, NULL, listen, &listener);
    FAILS(aclrtLaunchCallback(on_result, &listener, ACL_CALLBACK_BLOCK, NULL), 0, "aclrtSubscribeReport");
    FAILS(aclrtProcessReport(1), 0, "aclrtSubscribeReport");
    OK(aclrtSubscribeReport(thread, NULL));
    pthread_barrier_wait(&listener.subscribed);
    OK(aclrtMemset(aclGetDataBufferAddr(aclmdlGetDatasetBuffer(outputs, 0)), BYTES, 0, BYTES));
    OK(aclmdlExecuteAsync(model, inputs, outputs, NULL));
    OK(aclrtLaunchCallback(on_result, &listener, ACL_CALLBACK_BLOCK, NULL));
    pthread_join(thread, NULL);
    TRUE(listener.seen == 12);
    OK(aclrtSynchronizeStream(NULL));
    OK(aclrtUnSubscribeReport(thread, NULL));
}

static void test_model(const char* path) {
    size_t work_size, weight_size;
    void *work, *weights;
    uint32_t model;
    FAILS(aclmdlLoadFromFile("absent.om", &model), 0, "absent.om");
    OK(aclmdlQuerySize(path, &work_size, &weight_size));
    OK(aclrtMalloc(&work, work_size, 0));
    OK(aclrtMalloc(&weights, weight_size, 0));
    FAILS(aclmdlLoadFromFileWithMem(path, &model, work, work_size, weights, weight_size - 1), 0, "too short");
    OK(aclmdlLoadFromFileWithMem(path, &model, work, work_size, weights, weight_size));
    FAILS(aclrtFree(weights), 0, "in use");

    aclmdlDesc* desc = aclmdlCreateDesc();
    aclmdlIODims dims;
    OK(aclmdlGetDesc(desc, model));
    OK(aclmdlGetInputDims(desc, 1, &dims));
    TRUE(!strcmp(dims.name, "y") && dims.dimCount == 2 && dims.dims[0] == 2 && dims.dims[1] == 3);
    TRUE(aclmdlGetOutputDataType(desc, 0) == ACL_FLOAT && aclmdlGetOutputDataType(desc, 1) == ACL_DT_UNDEFINED);
    FAILS(aclmdlGetOutputDims(desc, 1, &dims), ACL_ERROR_INVALID_PARAM, "no output 1");
    OK(aclmdlDestroyDesc(desc));

    aclmdlDataset *inputs = make_dataset(2, BYTES), *outputs = make_dataset(1, BYTES);
    test_misuse_of_a_model(model, inputs, outputs);
    test_stream(model, inputs, outputs);
    test_callback(model, inputs, outputs);
    OK(aclmdlUnload(model));
    FAILS(aclmdlExecute(model, inputs, outputs), ACL_ERROR_INVALID_MODEL_ID, "after it was unloaded");
    destroy_dataset(inputs);
    destroy_dataset(outputs);
    OK(aclrtFree(work));
    OK(aclrtFree(weights));
}

static uint32_t load_from_memory(const char* path) {
    static char file[1 << 16];
    uint32_t model = 0;
    FILE* stream = fopen(path, "rb");
    size_t size = fread(file, 1, sizeof file, stream);
    fclose(stream);
    void* device = device_copy(file, size);
    FAILS(aclmdlLoadFromMem(on_board ? file : device, size, &model), 0, "must be");
    FAILS(aclmdlLoadFromMem(on_board ? device : file, size - 1, &model), 0, "damaged");
    OK(aclmdlLoadFromMem(on_board ? device : file, size, &model));
    OK(aclrtFree(device));
    return model;
}

static void test_gears(const char* path) {
    uint32_t model = load_from_memory(path);
    aclmdlDesc* desc = aclmdlCreateDesc();
    aclmdlBatch batches;
    aclmdlIODims dims;
    size_t index = 0;
    OK(aclmdlGetDesc(desc, model));
    OK(aclmdlGetDynamicBatch(desc, &batches));
    OK(aclmdlGetInputIndexByName(desc, ACL_DYNAMIC_TENSOR_NAME, &index));
    TRUE(batches.batchCount == 2 && batches.batch[0] == 1 && batches.batch[1] == 4 && index == 2);
    TRUE(aclmdlGetInputSizeByIndex(desc, 0) == 48 && aclmdlGetOutputSizeByIndex(desc, 0) == 48);

    aclmdlDataset *inputs = make_dataset(3, 48), *outputs = make_dataset(1, 48);
    FAILS(aclmdlExecute(model, inputs, outputs), 0, "no gear");
    FAILS(aclmdlSetDynamicBatchSize(model, inputs, index, 2), 0, "none of the model's gears");
    FAILS(aclmdlSetDynamicBatchSize(model, inputs, 0, 1), 0, "index");
    OK(aclmdlSetDynamicBatchSize(model, inputs, index, 1));
    OK(aclmdlExecute(model, inputs, outputs));
    OK(aclmdlGetCurOutputDims(desc, 0, &dims));
    TRUE(dims.dims[0] == 1 && element(outputs, 2) == 6 && element(outputs, 3) == 4);
    destroy_dataset(inputs);
    destroy_dataset(outputs);
    OK(aclmdlDestroyDesc(desc));
    OK(aclmdlUnload(model));
}

static void test_the_rest(void) {
    aclrtFloatOverflowMode mode;
    void* memory = NULL;
    OK(aclrtGetDeviceSatMode(&mode));
    TRUE(mode == ACL_RT_OVERFLOW_MODE_SATURATION && !strcmp(aclrtGetSocName(), "Ascend310P3"));
    FAILS(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN), 0, "only one overflow mode");
    TRUE(aclFloatToFloat16(-2.5f) == 0xc100 && aclFloat16ToFloat(0x3555) == 0.333251953125f);
    ACL_APP_LOG(ACL_INFO, "%d", 1);
    TRUE(aclGetRecentErrMsg() == NULL);
    FAILS(aclopSetModelDir("."), ACL_ERROR_API_NOT_SUPPORT, "aclopSetModelDir");
    FAILS(aclmdlCreateAIPP(1) == NULL, 0, "aclmdlCreateAIPP");
    OK(belaySimFail("aclrtMalloc", 2));
    OK(aclrtMalloc(&memory, 8, 0));
    FAILS(aclrtMalloc(&memory, 8, 0), 0, "aclrtMalloc: injected");
    OK(aclrtFree(memory));
    FAILS(belaySimFail("aclrtMaloc", 1), 0, "aclrtMaloc");
}

int main(int argc, char** argv) {
    aclrtRunMode mode;
    void* memory;
    if (argc != 3) return 2;
    FAILS(aclrtSetDevice(0), ACL_ERROR_UNINITIALIZE, "aclInit");
    OK(aclInit(NULL));
    FAILS(aclInit(NULL), ACL_ERROR_REPEAT_INITIALIZE, "already");
    OK(aclrtGetRunMode(&mode));
    on_board = mode == ACL_DEVICE;
    OK(aclrtSetDevice(0));
    test_threads();
    test_memory();
    test_model(argv[1]);
    test_gears(argv[2]);
    test_the_rest();
    OK(aclrtResetDevice(0));
    FAILS(aclrtMalloc(&memory, 8, 0), ACL_ERROR_RT_CONTEXT_NULL, "destroyed");
    TRUE(belaySimLeaks() == 0);
    aclmdlCreateDataset();
    FAILS(aclFinalize(), 0, "dataset (1)");
    printf("run mode %s, %d failures\n", on_board ? "device" : "host", failures);
    return failures != 0;
}
