//go:build linux

#define _GNU_SOURCE
#include "bridge.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "_cgo_export.h"

STATUS(belaySimFail, (void* function, int64_t nth), &function, &nth)
VALUE(void*, 0, belaySimFailed, (void), 0)
VALUE(uint64_t, 0, belaySimLeaks, (void), 0)

// A thread's state hangs on a key: as thread-local storage it would not fit in the little static room that the
// loader keeps for libraries opened at run time.
static pthread_key_t thread_key;
static size_t thread_size;
static pthread_once_t started = PTHREAD_ONCE_INIT;

static void start(void) {
    Dl_info self;
    if (pthread_key_create(&thread_key, free) != 0 || dladdr((void*)start, &self) == 0) abort();
    thread_size = belayGoStart((char*)self.dli_fname);
}

void belay_sim_call_back(uintptr_t function, uintptr_t argument) { ((void (*)(void*))function)((void*)argument); }

int32_t belay_sim_call(const char* name, void** args, void* result) {
    pthread_once(&started, start);
    void* thread = pthread_getspecific(thread_key);
    if (thread == NULL) {
        thread = calloc(1, thread_size);
        if (thread == NULL || pthread_setspecific(thread_key, thread) != 0) abort();
        *(uint64_t*)thread = (uint64_t)pthread_self();
    }
    return belayGoCall(thread, (char*)name, args, result);
}
