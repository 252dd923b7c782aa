// Runs a .om model of fixed shapes through AscendCL, on a card or on belay's stand-in.
//
//     run_model MODEL.om INPUT.bin... OUTPUT.bin...
//
// There is one file of raw elements for each input of the model, and then one for each output.
#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char* what, const char* why) {
    fprintf(stderr, "%s: %s\n", what, why ? why : "failed");
    exit(1);
}

#define CHECK(call) \
    if ((call) != ACL_SUCCESS) fail(#call, aclGetRecentErrMsg())

// Adds a buffer of device memory to a dataset, and returns the memory.
static void* add_buffer(aclmdlDataset* dataset, size_t size) {
    void* memory;
    CHECK(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(memory, size)));
    return memory;
}

static void destroy_dataset(aclmdlDataset* dataset) {
    for (size_t i = 0; i < aclmdlGetDatasetNumBuffers(dataset); i++) {
        aclDataBuffer* buffer = aclmdlGetDatasetBuffer(dataset, i);
        CHECK(aclrtFree(aclGetDataBufferAddr(buffer)));
        CHECK(aclDestroyDataBuffer(buffer));
    }
    CHECK(aclmdlDestroyDataset(dataset));
}

static void read_to_device(const char* path, void* device, size_t size) {
    void* host;
    CHECK(aclrtMallocHost(&host, size));
    FILE* file = fopen(path, "rb");
    if (!file || fread(host, 1, size, file) != size || fgetc(file) != EOF) fail(path, "not a file of the input's size");
    fclose(file);
    CHECK(aclrtMemcpy(device, size, host, size, ACL_MEMCPY_HOST_TO_DEVICE));
    CHECK(aclrtFreeHost(host));
}

static void write_from_device(const char* path, const void* device, size_t size) {
    void* host;
    CHECK(aclrtMallocHost(&host, size));
    CHECK(aclrtMemcpy(host, size, device, size, ACL_MEMCPY_DEVICE_TO_HOST));
    FILE* file = fopen(path, "wb");
    if (!file || fwrite(host, 1, size, file) != size || fclose(file) != 0) fail(path, "cannot be written");
    CHECK(aclrtFreeHost(host));
}

static void run(uint32_t model, aclmdlDesc* desc, size_t path_count, char** paths) {
    size_t input_count = aclmdlGetNumInputs(desc), output_count = aclmdlGetNumOutputs(desc);
    if (path_count != input_count + output_count) fail("usage", "name one file for each input and each output");

    aclmdlDataset* inputs = aclmdlCreateDataset();
    aclmdlDataset* outputs = aclmdlCreateDataset();
    for (size_t i = 0; i < input_count; i++) {
        size_t size = aclmdlGetInputSizeByIndex(desc, i);
        read_to_device(paths[i], add_buffer(inputs, size), size);
    }
    for (size_t i = 0; i < output_count; i++) add_buffer(outputs, aclmdlGetOutputSizeByIndex(desc, i));

    CHECK(aclmdlExecute(model, inputs, outputs));

    for (size_t i = 0; i < output_count; i++) {
        aclDataBuffer* buffer = aclmdlGetDatasetBuffer(outputs, i);
        size_t size = aclGetDataBufferSizeV2(buffer);
        write_from_device(paths[input_count + i], aclGetDataBufferAddr(buffer), size);
        printf("%s: %zu bytes on %s\n", aclmdlGetOutputNameByIndex(desc, i), size, aclrtGetSocName());
    }
    destroy_dataset(inputs);
    destroy_dataset(outputs);
}

int main(int argc, char** argv) {
    if (argc < 3) fail("usage", "run_model MODEL.om INPUT.bin... OUTPUT.bin...");
    CHECK(aclInit(NULL));
    CHECK(aclrtSetDevice(0));
    uint32_t model;
    CHECK(aclmdlLoadFromFile(argv[1], &model));
    aclmdlDesc* desc = aclmdlCreateDesc();
    CHECK(aclmdlGetDesc(desc, model));

    run(model, desc, argc - 2, argv + 2);

    CHECK(aclmdlDestroyDesc(desc));
    CHECK(aclmdlUnload(model));
    CHECK(aclrtResetDevice(0));
    CHECK(aclFinalize());
    return 0;
}
