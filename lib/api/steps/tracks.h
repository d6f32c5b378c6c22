/* A series has a track for each dataset that it writes. These functions lay the tracks out from the
 * results of the first step, and compare later steps with them. */
#ifndef HS_API_STEPS_TRACKS_H
#define HS_API_STEPS_TRACKS_H

#include "base/memory.h"
#include "output/journal.h"

typedef enum {
    HS_TRACK_STEPPED,  /* a result that gains the axis `step` */
    HS_TRACK_GROWING,  /* a column of a selection, whose rows follow those of earlier steps */
    HS_TRACK_CONSTANT, /* a coordinate or edges, which are written once */
    HS_TRACK_COUNTS,   /* the rows that a selection kept in each step */
    HS_TRACK_TIME
} hs_track_kind;

typedef struct {
    hs_track_kind kind;
    int32_t source;   /* the result of a run that it follows */
    hs_result result; /* as it is written, but for its journal */
    HS_LIST(hs_attribute) attributes;
    hs_journal journal;
    int64_t checksum; /* of a constant track's elements */
} hs_track;

typedef HS_LIST(hs_track) hs_tracks;

/* Lays out empty tracks: one for each result in order, and then the counts and the time. `clock` is
 * NULL, or has the units and calendar of the time. */
bool hs_lay_out_tracks(hs_arena *arena, const hs_result *results, int32_t count,
                       const hs_array *clock, hs_tracks *tracks);
/* Checks that a step's results have the names, types and shapes that their tracks need. */
bool hs_check_step(const hs_tracks *tracks, const hs_result *results, int32_t count);
/* Adds a step's tallies to a track's attributes, and takes over those that it lacks. */
bool hs_merge_attributes(hs_arena *arena, hs_track *track, const hs_result *result);

#endif
