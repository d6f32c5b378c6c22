/* The buffers into which a task's fetches are read, and the views of its columns in them. */
#ifndef HS_RUN_INPUT_BUFFER_H
#define HS_RUN_INPUT_BUFFER_H

#include "plan/fetch.h"

/* A buffer for one fetch, and the slab that it holds. */
typedef struct {
    const hs_fetch *fetch;
    void *records;      /* NULL if the array is used where it is. */
    const void *mapped; /* If not NULL, a mapped view replaces `records` for this box. */
    hs_slab slab;       /* Its `axes` is HS_NONE while the buffer holds nothing. */
    bool stale;         /* The slab has yet to be read. */
    /* For a worker that goes in strips. The buffer holds a box of `extent`. Unless `whole` is NULL,
     * it is read for that box, whatever part of it is asked for. */
    const int64_t *extent;
    const hs_box *whole;
    /* If there is a `spare` buffer, records pass through it and are stored with axis `inner` last.
     */
    void *spare;
    int inner;
} hs_input_buffer;

/* Groups a task's columns into fetches, by the layouts of their storages. */
bool hs_group_task_fetches(hs_arena *arena, const hs_task *task, hs_fetches *fetches);

/* Gives the input the slab that a box needs. Returns false if it holds that slab already, as a
 * broadcast mask does from one box to the next. */
bool hs_aim_input(hs_input_buffer *input, const hs_box *box);

/* Points the views of a task's columns at a box that the inputs hold. */
void hs_point_views(const hs_task *task, const hs_fetches *fetches, const hs_input_buffer *inputs,
                    const hs_box *box, hs_view *views);

#endif
