/* Reads HDF5's error stack, and explains why a file does not open. */
#include "input/hdf5/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/hdf5/crash_context.h"

static _Thread_local char cause[400];

hs_hdf5_scope hs_hdf5_enter(void)
{
    return hs_hdf5_open_scope();
}

void hs_hdf5_leave(hs_hdf5_scope scope)
{
    if (scope.is_outermost)
        hs_hdf5_clear_crash_context();
    hs_hdf5_close_scope(scope);
}

static herr_t keep_cause(unsigned depth, const H5E_error2_t *error, void *unused)
{
    (void)unused;
    if (depth == 0 && error->desc)
        (void)snprintf(cause, sizeof cause, "%.*s", (int)strcspn(error->desc, "\n"), error->desc);
    return 0;
}

const char *hs_hdf5_cause(void)
{
    (void)snprintf(cause, sizeof cause, "HDF5 gives no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_cause, NULL);
    size_t used = strlen(cause);
    if (strstr(cause, "bad version number"))
        (void)snprintf(cause + used, sizeof cause - used,
                       "; or it needs a newer HDF5 than %d.%d.%d, which h5sift was built with",
                       H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
    return cause;
}

void hs_hdf5_release(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

/* Fails, with advice, if the file is unreadable or empty, or its signature is that of another
 * format. */
static bool could_be_hdf5(const char *name)
{
    static const struct {
        const char *start, *message;
    } formats[] = {
        {"CDF", "is damaged NetCDF-3, or NetCDF-3 where only HDF5 will do"},
        {"\016\003\023\001", "is HDF4, not HDF5: convert it with `h4toh5 IN OUT`"},
        {"GRIB", "is GRIB, not HDF5: convert it with `cdo -f nc4 copy IN OUT`"},
        {"MATLAB 5", "is an older MAT-file, not HDF5: save it again with -v7.3"},
        {"\037\213", "is compressed as a whole: unpack it with gunzip"},
        {"PK\003\004", "is a zip archive: unpack it with unzip"},
        {"version https://git-lfs", "only stands for a file in Git LFS: run `git lfs pull`"},
    };
    char start[32] = "";
    int file = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = file < 0 ? -1 : pread(file, start, sizeof start - 1, 0);
    int reason = errno;
    if (file >= 0)
        close(file);
    if (got < 0)
        return hs_fail_errno(reason, "cannot open %s", name);
    if (got == 0)
        return hs_fail("%s is empty, not an HDF5 file", name);
    for (int k = 0; k < HS_COUNT_OF(formats); k++)
        if (strncmp(start, formats[k].start, strlen(formats[k].start)) == 0)
            return hs_fail("%s %s", name, formats[k].message);
    return true;
}

/* HDF5 has no error codes for these causes, so they are recognised by the text of its message. */
static void explain_open_failure(const char *name, const char *reason)
{
    if (!could_be_hdf5(name))
        return;
    if (strstr(reason, "truncated file") || strstr(reason, "addr overflow"))
        hs_fail("%s is truncated: copy it again, or wait until its writer has finished (%s)", name,
                reason);
    else if (strstr(reason, "unable to lock") || strstr(reason, "file locking"))
        hs_fail("%s is locked by a writer: wait until that closes it. If there is none, the file "
                "system may lack locks: set HDF5_USE_FILE_LOCKING=FALSE",
                name);
    else if (strstr(reason, "already open for write"))
        hs_fail("%s is locked by a writer: wait until that closes it. If it has crashed, run "
                "`h5clear -s` on the file",
                name);
    else if (strstr(reason, "signature not found"))
        hs_fail("%s is not an HDF5 file (to give a list of names, write @%s)", name, name);
    else
        hs_fail("cannot open %s: it may be damaged or truncated (%s)", name, reason);
}

hid_t hs_hdf5_open(const char *name)
{
    /* Only regular files are passed on, since HDF5 would block for ever on a pipe. */
    struct stat status;
    if (stat(name, &status) == 0 && !S_ISREG(status.st_mode)) {
        if (S_ISDIR(status.st_mode))
            hs_fail("%s is a folder: name its files, as in '%s/*.h5'", name, name);
        else
            hs_fail("%s is not a regular file, and HDF5 cannot be read as a stream", name);
        return H5I_INVALID_HID;
    }
    hs_hdf5_set_crash_context(name, NULL);
    hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0)
        explain_open_failure(name, hs_hdf5_cause());
    return file;
}
