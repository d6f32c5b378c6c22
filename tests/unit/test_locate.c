/* The search for NVRTC, among empty files that lie where its packages put it. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "cuda/compile/locate.h"

static char root[PATH_MAX], wanted[2 * PATH_MAX];

static bool is_wanted(const char *name)
{
    return strcmp(name, wanted) == 0;
}

/* The file must be found only once the variable is `before`, our folder and `after`. */
static void check_place(const char *variable, const char *before, const char *after,
                        const char *file)
{
    (void)snprintf(wanted, sizeof wanted, "%s/%s", root, file);
    char *first = wanted + strlen(root) + 1;
    for (char *slash = first; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        CHECK(mkdir(wanted, 0700) == 0);
    }
    FILE *library = fopen(wanted, "w");
    CHECK(library && fclose(library) == 0 && !hs_locate_nvrtc(is_wanted));
    char value[2 * PATH_MAX];
    (void)snprintf(value, sizeof value, "%s%s%s", before, root, after);
    CHECK(setenv(variable, value, 1) == 0 && hs_locate_nvrtc(is_wanted));
    CHECK(unsetenv(variable) == 0);
    for (char *slash; (slash = strrchr(first - 1, '/')); *slash = '\0')
        CHECK(remove(wanted) == 0);
}

/* To dladdr, the file of a main program is its argv[0], which here poses as pip's library. */
static void check_beside_package(char **argv)
{
    static const char *const folders[] = {"site-packages", "site-packages/nvidia",
                                          "site-packages/nvidia/cu13",
                                          "site-packages/nvidia/cu13/lib"};
    static char self[2 * PATH_MAX];
    (void)snprintf(self, sizeof self, "%s/site-packages/h5sift/bin/../lib/libh5sift.so", root);
    (void)snprintf(wanted, sizeof wanted, "%s/%s/libnvrtc.so.13", root, folders[3]);
    CHECK(chdir(root) == 0);
    for (int k = 0; k < 4; k++)
        CHECK(mkdir(folders[k], 0700) == 0);
    FILE *library = fopen(wanted, "w");
    CHECK(library && fclose(library) == 0 && !hs_locate_nvrtc(is_wanted));
    argv[0] = self;
    CHECK(hs_locate_nvrtc(is_wanted) && remove(wanted) == 0);
    for (int k = 3; k >= 0; k--)
        CHECK(rmdir(folders[k]) == 0);
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "");
    char folder[] = "locate-XXXXXX";
    CHECK(mkdtemp(folder) && realpath(folder, root) && unsetenv("H5SIFT_NVRTC") == 0);
    check_place("CUDA_HOME", "", "", "lib64/libnvrtc.so.13");
    check_place("PATH", "", "/bin", "lib/libnvrtc.so.12");
    check_place("PATH", "::/no/bin:", "/bin:/bin",
                "lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13");
    check_place("HOME", "", "",
                ".local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
    check_place("H5SIFT_NVRTC", "", "/any.so", "any.so");
    check_beside_package(argv);
    CHECK(rmdir(root) == 0);
    return 0;
}
