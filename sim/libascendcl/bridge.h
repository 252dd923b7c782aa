// The exported functions, which are generated, do no more than pass their name and the addresses of their
// arguments to belay_sim_call.
#ifndef BELAY_BRIDGE_H
#define BELAY_BRIDGE_H

#include <stdint.h>

// Runs a function and returns its status. If it succeeds and has another result, that goes to *result.
__attribute__((visibility("hidden"))) int32_t belay_sim_call(const char* name, void** args, void* result);

// Runs a callback of the application's.
__attribute__((visibility("hidden"))) void belay_sim_call_back(uintptr_t function, uintptr_t argument);

#define STATUS(name, params, ...) \
    int32_t name params { return belay_sim_call(#name, (void*[]){__VA_ARGS__}, 0); }

#define VOID(name, params, ...) \
    void name params { belay_sim_call(#name, (void*[]){__VA_ARGS__}, 0); }

#define VALUE(type, on_failure, name, params, ...)              \
    type name params {                                          \
        type result = on_failure;                               \
        belay_sim_call(#name, (void*[]){__VA_ARGS__}, &result); \
        return result;                                          \
    }

#endif
