/* The scheduler. Fibers are made with ucontext, but switched by _longjmp, which needs no system
 * call. Fortified builds refuse such jumps between stacks. */
#undef _FORTIFY_SOURCE
#include "fibers.h"

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <random>
#include <sys/mman.h>
#include <ucontext.h>
#include <vector>

index_3d threadIdx, blockIdx, blockDim, gridDim;

namespace
{

constexpr unsigned WARP = 32;
constexpr size_t STACK_BYTES = 64 * 1024;
constexpr int RESIDENT_BLOCKS = 3;
constexpr size_t GUARD_BYTES = 64;
constexpr char GARBAGE = 0x5a;

struct fiber;

struct warp {
    std::vector<fiber *> waiting;
    meeting kind;
    uint64_t offered[WARP], agreed[WARP];
};

struct block {
    unsigned index;
    size_t running;
    std::vector<fiber *> waiting;
    std::vector<warp> warps;
    std::vector<char> shared;
};

struct fiber {
    jmp_buf place;
    block *home;
    unsigned thread;
};

struct scheduler {
    const launch *work;
    int64_t started, finished; /* blocks */
    std::deque<fiber> fibers;
    std::vector<fiber *> idle, ready;
    fiber *current;
    block *has_statics;
    std::vector<fiber *> want_statics;
    jmp_buf caller;
    std::minstd_rand order;
} state;

void wake(std::vector<fiber *> &waiting)
{
    state.ready.insert(state.ready.end(), waiting.begin(), waiting.end());
    waiting.clear();
}

[[noreturn]] void run_next()
{
    if (state.ready.empty())
        _longjmp(state.caller, 1);
    /* Mostly one that has just woken, so that warps and blocks drift far apart. */
    size_t choices =
        state.order() % 16 ? std::min<size_t>(state.ready.size(), WARP) : state.ready.size();
    std::swap(state.ready[state.ready.size() - 1 - state.order() % choices], state.ready.back());
    state.current = state.ready.back();
    state.ready.pop_back();
    threadIdx.x = state.current->thread;
    blockIdx.x = state.current->home->index;
    _longjmp(state.current->place, 1);
}

void give_way()
{
    if (!_setjmp(state.current->place))
        run_next();
}

void start_block(block &home)
{
    const launch &work = *state.work;
    home.index = (unsigned)state.started++;
    home.running = (size_t)work.threads;
    home.warps.resize(home.running / WARP);
    home.shared.assign((size_t)work.shared_bytes + GUARD_BYTES, GARBAGE);
    for (unsigned thread = 0; thread < home.running; thread++) {
        fiber *next = state.idle.back();
        state.idle.pop_back();
        next->home = &home;
        next->thread = thread;
        state.ready.push_back(next);
    }
}

void leave_block()
{
    block &home = *state.current->home;
    state.idle.push_back(state.current);
    if (--home.running > 0) {
        if (home.waiting.size() == home.running)
            wake(home.waiting);
        return;
    }
    for (size_t k = home.shared.size() - GUARD_BYTES; k < home.shared.size(); k++) {
        if (home.shared[k] != GARBAGE)
            fail_kernel("a write past the end of shared memory");
    }
    if (state.has_statics == &home) {
        state.has_statics = nullptr;
        wake(state.want_statics);
    }
    state.finished++;
    if (state.started < state.work->blocks)
        start_block(home);
}

[[noreturn]] void serve()
{
    if (!_setjmp(state.fibers.back().place))
        _longjmp(state.caller, 1);
    for (;;) {
        state.work->kernel();
        leave_block();
        give_way();
    }
}

void add_fiber()
{
    void *stack =
        mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t context;
    if (stack == MAP_FAILED || getcontext(&context) != 0)
        fail_kernel("no memory for a fiber");
    state.idle.push_back(&state.fibers.emplace_back());
    /* Stacks start at different offsets, or they would all compete for a few cache sets. */
    context.uc_stack = {stack, 0, STACK_BYTES - state.fibers.size() % 64 * 64};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    if (!_setjmp(state.caller))
        setcontext(&context);
}

void run_until_none_is_ready()
{
    if (!_setjmp(state.caller))
        run_next();
}

} // namespace

void run_launch(const launch &work)
{
    state.work = &work;
    state.started = state.finished = 0;
    gridDim.x = (unsigned)work.blocks;
    blockDim.x = (unsigned)work.threads;
    std::vector<block> homes(std::min<int64_t>(work.blocks, RESIDENT_BLOCKS));
    while (state.idle.size() < homes.size() * blockDim.x)
        add_fiber();
    for (block &home : homes)
        start_block(home);
    run_until_none_is_ready();
    if (state.finished < work.blocks)
        fail_kernel("threads wait at a barrier, vote or shuffle that others never reach");
}

const uint64_t *meet_warp(meeting kind, uint64_t word)
{
    warp &team = state.current->home->warps[threadIdx.x / WARP];
    if (!team.waiting.empty() && team.kind != kind)
        fail_kernel("the lanes of a warp are at different votes or shuffles");
    team.kind = kind;
    team.offered[threadIdx.x % WARP] = word;
    team.waiting.push_back(state.current);
    if (team.waiting.size() == WARP) {
        memcpy(team.agreed, team.offered, sizeof team.agreed);
        wake(team.waiting);
    }
    give_way();
    return team.agreed;
}

void meet_block()
{
    block &home = *state.current->home;
    home.waiting.push_back(state.current);
    if (home.waiting.size() == home.running)
        wake(home.waiting);
    give_way();
}

char *hs_dynamic_shared()
{
    return state.current->home->shared.data();
}

void take_static_shared()
{
    while (state.has_statics && state.has_statics != state.current->home) {
        state.want_statics.push_back(state.current);
        give_way();
    }
    state.has_statics = state.current->home;
}

void fail_kernel(const char *why)
{
    (void)fprintf(stderr, "emulated kernel failed: %s\n", why);
    _Exit(EXIT_FAILURE);
}
