/* NVRTC comes with the CUDA toolkit, with conda's cuda-nvrtc and with pip's nvidia-cuda-nvrtc. Only
 * the first is usually on the loader's path, and often not even that. */
#include "cuda/compile/locate.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

typedef struct {
    bool (*accept)(const char *name);
    char soname[32];
} search;

/* Looks in the folders below a prefix that match a pattern. */
static bool try_folders(const search *s, const char *prefix, int length, const char *folders)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    bool accepted = false;
    if (snprintf(pattern, sizeof pattern, "%.*s/%s/%s", length, prefix, folders, s->soname) <
        PATH_MAX)
        (void)glob(pattern, 0, NULL, &found);
    for (size_t n = 0; !accepted && n < found.gl_pathc; n++)
        accepted = s->accept(found.gl_pathv[n]);
    globfree(&found);
    return accepted;
}

/* Looks in an installation: a toolkit, or a conda or Python environment. */
static bool try_prefix(const search *s, const char *prefix, int length)
{
    return *prefix == '/' &&
           (try_folders(s, prefix, length, "lib64") || try_folders(s, prefix, length, "lib") ||
            try_folders(s, prefix, length, "lib/python3*/*-packages/nvidia/*/lib"));
}

/* If pip installed this library, in h5sift/lib, then NVIDIA's packages lie beside its own. That
 * finds them even if the environment is not active, as under a notebook. */
static bool try_beside_package(const search *s)
{
    static const char in_this_library;
    Dl_info self;
    const char *end =
        dladdr(&in_this_library, &self) ? strstr(self.dli_fname, "-packages/h5sift/") : NULL;
    return end &&
           try_folders(s, self.dli_fname, (int)(strchr(end, '/') - self.dli_fname), "nvidia/*/lib");
}

static bool try_variable(const search *s, const char *variable, const char *suffix)
{
    const char *value = getenv(variable);
    char prefix[PATH_MAX];
    return value && *value && snprintf(prefix, sizeof prefix, "%s%s", value, suffix) > 0 &&
           try_prefix(s, prefix, PATH_MAX);
}

/* An active environment or a loaded module has put its PREFIX/bin on the PATH. */
static bool try_path(const search *s)
{
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        if (length > 4 && strncmp(folder + length - 4, "/bin", 4) == 0 &&
            try_prefix(s, folder, length - 4))
            return true;
        folder += length;
    }
    return false;
}

static bool try_release(bool (*accept)(const char *name), int major)
{
    search s = {.accept = accept};
    char built_with[PATH_MAX];
    (void)snprintf(s.soname, sizeof s.soname, "libnvrtc.so.%d", major);
    (void)snprintf(built_with, sizeof built_with, "%s/%s", HS_NVRTC_FOLDER, s.soname);
    return accept(built_with) || accept(s.soname) || try_beside_package(&s) ||
           try_variable(&s, "CUDA_HOME", "") || try_variable(&s, "CUDA_PATH", "") || try_path(&s) ||
           try_variable(&s, "HOME", "/.local") || try_prefix(&s, "/usr/local/cuda", PATH_MAX);
}

bool hs_locate_nvrtc(bool (*accept)(const char *name))
{
    const char *chosen = getenv("H5SIFT_NVRTC");
    if (chosen && *chosen)
        return accept(chosen);
    /* A driver that runs our own kernels also runs those of earlier releases of CUDA. The next
     * release is the last resort, since the driver may be too old for it. */
    for (int major = CUDART_VERSION / 1000; major >= 12; major--) {
        if (try_release(accept, major))
            return true;
    }
    return try_release(accept, CUDART_VERSION / 1000 + 1);
}
