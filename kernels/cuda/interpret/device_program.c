/* Builds device programs, and keeps a list of those in use. */
#include "cuda/interpret/device_program.h"

#include <pthread.h>
#include <stdlib.h>

#include "cuda/device/error.h"
#include "cuda/device/pool.h"

static pthread_mutex_t device_programs_lock = PTHREAD_MUTEX_INITIALIZER;
static hs_device_program *device_programs;

typedef struct {
    hs_suballocator allocator;
    cudaStream_t stream;
    cudaError_t status;
} upload;

/* Suballocates device memory for an array and enqueues its upload. Before there is an allocation,
 * it only adds up the size. */
static const void *send(upload *to, const void *items, int64_t count, size_t size)
{
    void *place = hs_suballocate(&to->allocator, count * (int64_t)size);
    if (place && count > 0 && to->status == cudaSuccess)
        to->status = cudaMemcpyAsync(place, items, count * size, cudaMemcpyDefault, to->stream);
    return place;
}

#define SEND_LIST(to, list) send(to, (list).items, (list).count, sizeof *(list).items)

/* The bins' width if it reproduces every edge but the last bit for bit, and otherwise 0. */
static double exact_width(const hs_bins *bins)
{
    double width = (bins->high - bins->low) / bins->count;
    for (int32_t k = 0; k < bins->count; k++) {
        if (bins->edges[k] != bins->low + k * width)
            return 0;
    }
    return width;
}

static void send_all(hs_device_program *device_program, upload *to)
{
    const hs_scan *scan = device_program->scan;
    hs_table *tables = device_program->tables;
    for (int32_t k = 0; k < scan->bins_count; k++) {
        const hs_bins *bins = &scan->bins[k];
        device_program->bins[k] =
            (hs_device_bins){*bins, hs_bins_are_even(bins) ? exact_width(bins) : 0};
        if (bins->spacing != HS_SPACING_INTEGER)
            device_program->bins[k].bins.edges =
                send(to, bins->edges, (int64_t)bins->count + 1, sizeof(double));
    }
    for (int32_t k = 0; k < scan->table_count; k++) {
        tables[k] = scan->tables[k];
        tables[k].words = send(to, tables[k].words, hs_table_bytes(&tables[k]), 1);
    }
    hs_evaluate_args common = {
        .bins = send(to, device_program->bins, scan->bins_count, sizeof(hs_device_bins))};
    common.tables = send(to, tables, scan->table_count, sizeof(hs_table));
    for (int32_t k = 0; k < 2 * device_program->launches.count; k++) {
        const hs_bytecode *program = &device_program->launches.items[k / 2].programs[k % 2];
        hs_evaluate_args *args = &device_program->evaluate_args[k / 2][k % 2];
        *args = common;
        args->steps = SEND_LIST(to, program->steps);
        args->sinks = SEND_LIST(to, program->sinks);
        args->components = SEND_LIST(to, program->components);
        args->step_count = program->steps.count;
        args->sink_count = program->sinks.count;
        args->wide = program->wide;
    }
}

static bool build(hs_device_program *device_program, cudaStream_t stream)
{
    const hs_scan *scan = device_program->scan;
    hs_arena *arena = &device_program->arena;
    if (!hs_plan_launches(scan, arena, &device_program->launches))
        return false;
    device_program->tables = HS_NEW(arena, hs_table, scan->table_count);
    device_program->bins = HS_NEW(arena, hs_device_bins, scan->bins_count);
    device_program->evaluate_args =
        hs_arena_allocate(arena, device_program->launches.count, sizeof(hs_evaluate_args[2]));
    if (!device_program->tables || !device_program->bins || !device_program->evaluate_args)
        return false;
    upload to = {.allocator = hs_gpu_suballocator(NULL), .stream = stream};
    send_all(device_program, &to);
    if (to.allocator.used == 0)
        return true;
    if (!hs_cuda_check(
            hs_pool_allocate(HS_DEVICE_MEMORY, to.allocator.used, (void **)&device_program->memory),
            "hold the program and its tables"))
        return false;
    to.allocator = hs_gpu_suballocator(device_program->memory);
    send_all(device_program, &to);
    return hs_cuda_check(to.status ? to.status : cudaStreamSynchronize(stream), "take the program");
}

static void destroy(hs_device_program *device_program)
{
    hs_pool_release(HS_DEVICE_MEMORY, device_program->memory);
    hs_arena_free(&device_program->arena);
    free(device_program);
}

static hs_device_program *create(const hs_scan *scan, int device, cudaStream_t stream)
{
    hs_device_program *device_program = hs_allocate(1, sizeof *device_program);
    if (!device_program)
        return NULL;
    *device_program = (hs_device_program){.scan = scan, .device = device, .next = device_programs};
    if (!build(device_program, stream)) {
        destroy(device_program);
        return NULL;
    }
    return device_programs = device_program;
}

hs_device_program *hs_device_program_acquire(const hs_scan *scan, int device, cudaStream_t stream)
{
    pthread_mutex_lock(&device_programs_lock);
    hs_device_program *device_program = device_programs;
    while (device_program && (device_program->scan != scan || device_program->device != device))
        device_program = device_program->next;
    if (!device_program)
        device_program = create(scan, device, stream);
    if (device_program)
        device_program->users++;
    pthread_mutex_unlock(&device_programs_lock);
    return device_program;
}

void hs_device_program_release(hs_device_program *device_program)
{
    pthread_mutex_lock(&device_programs_lock);
    if (--device_program->users == 0) {
        hs_device_program **link = &device_programs;
        while (*link != device_program)
            link = &(*link)->next;
        *link = device_program->next;
        destroy(device_program);
    }
    pthread_mutex_unlock(&device_programs_lock);
}
