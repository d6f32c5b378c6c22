/* The file driver through which HDF5 reads and writes an output's metadata. */
#include "output/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/system.h"
#include "common/types.h"

typedef struct {
    H5FD_t base;
    hs_hdf5_session *session;
    haddr_t length;
} driver_file;

/* The session in progress, for open_file, which HDF5 calls without a context. The HDF5 lock guards
 * it. */
static hs_hdf5_session *current_session;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t greatest)
{
    (void)name, (void)flags, (void)access, (void)greatest;
    struct stat status;
    if (fstat(current_session->descriptor, &status) != 0)
        return NULL;
    driver_file *file = hs_allocate(1, sizeof *file);
    if (!file)
        return NULL;
    *file = (driver_file){.session = current_session, .length = (haddr_t)status.st_size};
    return &file->base;
}

static herr_t close_file(H5FD_t *file)
{
    free(file);
    return 0;
}

static herr_t list_features(const H5FD_t *file, unsigned long *features)
{
    (void)file;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA |
                H5FD_FEAT_ACCUMULATE_METADATA;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return (haddr_t)((const driver_file *)file)->session->bytes;
}

static herr_t set_allocated(H5FD_t *file, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    ((driver_file *)file)->session->bytes = (int64_t)end;
    return 0;
}

static haddr_t get_length(const H5FD_t *file, H5FD_mem_t kind)
{
    (void)kind;
    return ((const driver_file *)file)->length;
}

/* Past its end, a file reads as zeros. */
static herr_t read_bytes(H5FD_t *handle, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                         size_t bytes, void *to)
{
    (void)kind, (void)transfer;
    const driver_file *file = (const driver_file *)handle;
    size_t present = address < file->length ? file->length - address : 0;
    memset(to, 0, bytes);
    return hs_read_at(file->session->descriptor, file->session->name, to,
                      (int64_t)(present < bytes ? present : bytes), (int64_t)address)
               ? 0
               : -1;
}

static herr_t write_bytes(H5FD_t *handle, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                          size_t bytes, const void *from)
{
    (void)kind, (void)transfer;
    driver_file *file = (driver_file *)handle;
    hs_hdf5_session *session = file->session;
    if (from == session->placeholder) {
        session->placeholder_address = (int64_t)address;
        return 0;
    }
    session->failed = session->failed || !hs_write_at(session->descriptor, session->name, from,
                                                      (int64_t)bytes, (int64_t)address);
    if (!session->failed && address + bytes > file->length)
        file->length = address + bytes;
    return 0;
}

static const H5FD_class_t driver_class = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 485, /* from the range that HDF5 leaves to unregistered drivers */
#endif
    .name = "h5sift",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .open = open_file,
    .close = close_file,
    .query = list_features,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_length,
    .read = read_bytes,
    .write = write_bytes,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

bool hs_hdf5_begin(hs_hdf5_session *session, int descriptor, const char *name)
{
    *session =
        (hs_hdf5_session){.descriptor = descriptor, .name = name, .scope = hs_hdf5_open_scope()};
    current_session = session;
    session->driver = H5FDregister(&driver_class);
    session->access = H5Pcreate(H5P_FILE_ACCESS);
    return H5Pset_driver(session->access, session->driver, NULL) >= 0 ||
           hs_fail("HDF5 could not be set up for %s", name);
}

void hs_hdf5_end(hs_hdf5_session *session)
{
    hs_hdf5_close(session->access);
    if (session->driver >= 0)
        H5FDunregister(session->driver);
    current_session = NULL;
    hs_hdf5_close_scope(session->scope);
}

int64_t hs_hdf5_reserve_chunk(hs_hdf5_session *session, hid_t dataset, const hsize_t *origin,
                              const void *placeholder, int64_t bytes)
{
    session->placeholder = placeholder;
    session->placeholder_address = HS_NONE;
    bool ok = H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, origin, (size_t)bytes, placeholder) >= 0;
    session->placeholder = NULL;
    return ok ? session->placeholder_address : HS_NONE;
}

void hs_hdf5_close(hid_t id)
{
    if (id < 0)
        return;
    hid_t errors = H5Eget_num(H5E_DEFAULT) > 0 ? H5Eget_current_stack() : H5I_INVALID_HID;
    H5Idec_ref(id);
    if (errors >= 0)
        H5Eset_current_stack(errors);
}
