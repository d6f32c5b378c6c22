/* The few functions of NVRTC that we call are declared here, so that building needs no part of it.
 * They are the same in every release since CUDA 11.1, and return 0 on success. */
#include "cuda/compile/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "cuda/compile/headers.h"
#include "cuda/compile/locate.h"

static struct {
    int (*Version)(int *major, int *minor);
    const char *(*GetErrorString)(int status);
    int (*CreateProgram)(void **program, const char *source, const char *name, int header_count,
                         const char *const *headers, const char *const *header_names);
    int (*CompileProgram)(void *program, int option_count, const char *const *options);
    int (*GetProgramLogSize)(void *program, size_t *size);
    int (*GetProgramLog)(void *program, char *log);
    int (*GetCUBINSize)(void *program, size_t *size);
    int (*GetCUBIN)(void *program, char *cubin);
    int (*DestroyProgram)(void **program);

    bool loaded;
    int version; /* 1204 for 12.4 */
    char name[32];
    int64_t file_bytes; /* Tells patch releases apart, which report the same version. */
} nvrtc;

static bool find_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address;
}

static bool find_functions(void *library)
{
#define FIND(name) find_function(library, "nvrtc" #name, &nvrtc.name)
    return FIND(Version) && FIND(GetErrorString) && FIND(CreateProgram) && FIND(CompileProgram) &&
           FIND(GetProgramLogSize) && FIND(GetProgramLog) && FIND(GetCUBINSize) && FIND(GetCUBIN) &&
           FIND(DestroyProgram);
#undef FIND
}

/* NVRTC opens a second library by its bare name, which fails in some of pip's packages unless that
 * is already loaded. */
static void load_builtins(const char *nvrtc_path, int major, int minor)
{
    const char *slash = strrchr(nvrtc_path, '/');
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d",
                   slash ? (int)(slash + 1 - nvrtc_path) : 0, nvrtc_path, major, minor);
    (void)dlopen(path, RTLD_LAZY);
}

static bool try_library(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY);
    if (!library)
        return false;
    int major = 0;
    int minor = 0;
    Dl_info where;
    struct stat file;
    if (!find_functions(library) || nvrtc.Version(&major, &minor) != 0 || major < 12 ||
        !dladdr(dlsym(library, "nvrtcVersion"), &where) || stat(where.dli_fname, &file) != 0) {
        (void)dlclose(library);
        return false;
    }
    load_builtins(where.dli_fname, major, minor);
    nvrtc.version = 100 * major + minor;
    nvrtc.file_bytes = file.st_size;
    (void)snprintf(nvrtc.name, sizeof nvrtc.name, "NVRTC %d.%d", major, minor);
    return true;
}

static void load(void)
{
    nvrtc.loaded = hs_locate_nvrtc(try_library);
}

bool hs_nvrtc_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load);
    if (nvrtc.loaded)
        return true;
    const char *chosen = getenv("H5SIFT_NVRTC");
    if (chosen && *chosen)
        return hs_fail("H5SIFT_NVRTC does not name a library of NVRTC 12 or later");
    return hs_fail("NVRTC was not found: install it, or set H5SIFT_NVRTC to its libnvrtc.so");
}

const char *hs_nvrtc_name(void)
{
    return nvrtc.name;
}

typedef struct {
    const char *items[9];
    int count;
    char architecture[32], fewer_blocks[32];
} option_list;

static void choose_options(int capability, option_list *options)
{
    /* Fused multiply-adds would round differently from the CPU. ptxas's -v puts the use of
     * registers, and any spills, in the log. */
    *options = (option_list){.count = 6,
                             .items = {options->architecture, "--std=c++17", "--fmad=false",
                                       "-default-device", "--device-int128", "--ptxas-options=-v"}};
    (void)snprintf(options->architecture, sizeof options->architecture, "-arch=sm_%d", capability);
    if (nvrtc.version >= 1204) /* Skips declarations that we do not use, which saves time. */
        options->items[options->count++] = "--minimal";
    if (nvrtc.version >= 1209) /* NVRTC's own cache would lock files in the home folder. */
        options->items[options->count++] = "--no-cache";
}

char *hs_nvrtc_cache_key(const char *source, int capability)
{
    option_list options;
    choose_options(capability, &options);
    char *key = hs_allocate((int64_t)strlen(source) + 512, 1);
    if (!key)
        return NULL;
    char *end = key + sprintf(key, "// %s of %lld bytes, headers %s\n//", nvrtc.name,
                              (long long)nvrtc.file_bytes, hs_header_digest);
    for (int k = 0; k < options.count; k++)
        end += sprintf(end, " %s", options.items[k]);
    (void)sprintf(end, "\n%s", source);
    return key;
}

static char *messages_of(void *program)
{
    size_t size = 0;
    char *messages =
        nvrtc.GetProgramLogSize(program, &size) ? NULL : hs_allocate((int64_t)size + 1, 1);
    if (messages)
        (void)nvrtc.GetProgramLog(program, messages);
    return messages;
}

static bool fail_with_first_error(int status, const char *messages)
{
    const char *error = messages ? strstr(messages, "error") : NULL;
    if (!error)
        error = nvrtc.GetErrorString(status);
    return hs_fail("%s could not compile a kernel: %.*s", nvrtc.name, (int)strcspn(error, "\n"),
                   error);
}

static bool compile(const char *source, int capability, int fewer_blocks, hs_cubin *cubin,
                    char **messages)
{
    *messages = NULL;
    *cubin = (hs_cubin){0};
    void *program = NULL;
    int status = nvrtc.CreateProgram(&program, source, "generated.cu", hs_header_count,
                                     hs_header_texts, hs_header_names);
    if (status)
        return fail_with_first_error(status, NULL);
    option_list options;
    choose_options(capability, &options);
    (void)snprintf(options.fewer_blocks, sizeof options.fewer_blocks, "-DHS_FEWER_BLOCKS=%d",
                   fewer_blocks);
    options.items[options.count++] = options.fewer_blocks;
    status = nvrtc.CompileProgram(program, options.count, options.items);
    *messages = messages_of(program);
    if (!status)
        status = nvrtc.GetCUBINSize(program, &cubin->size);
    if (!status && (cubin->bytes = hs_allocate((int64_t)cubin->size, 1)))
        status = nvrtc.GetCUBIN(program, cubin->bytes);
    (void)nvrtc.DestroyProgram(&program);
    if (!status)
        return cubin->bytes;
    free(cubin->bytes);
    *cubin = (hs_cubin){0};
    return fail_with_first_error(status, *messages);
}

static bool reports_spills(const char *messages)
{
    const char *const words = " bytes spill stores";
    for (const char *at = messages; at && (at = strstr(at, words)); at++) {
        if (at - messages < 2 || strncmp(at - 2, " 0", 2) != 0)
            return true;
    }
    return false;
}

bool hs_nvrtc_compile(const char *source, int capability, hs_cubin *cubin, char **messages)
{
    const int most_retries = strstr(source, "HS_FEWER_BLOCKS") ? 2 : 0;
    for (int retries = 0; compile(source, capability, retries, cubin, messages); retries++) {
        if (retries == most_retries || !reports_spills(*messages))
            return true;
        free(cubin->bytes);
        free(*messages);
    }
    return false;
}
