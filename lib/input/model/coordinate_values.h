/* Reads values of coordinates while a file is open for its metadata, whatever its format. They tell
 * whether files continue each other, repeat each other or share a grid. A coordinate that cannot be
 * read is not a failure here, since it may be that no statement needs it. */
#ifndef HS_INPUT_MODEL_COORDINATE_VALUES_H
#define HS_INPUT_MODEL_COORDINATE_VALUES_H

#include "input/model/format.h"

/* Sets up to HS_SAMPLES evenly spaced places along an axis, including its first and its last.
 * Returns how many there are. */
int hs_sample_places(int64_t length, int64_t *places);
/* Mixes a text of at most `most` bytes into a hash. NULL counts as the empty text. */
uint64_t hs_digest_text(uint64_t digest, const char *text, size_t most);

/* Fills in the values of a sample from a coordinate of numbers or fixed strings. */
bool hs_sample_coordinate(hs_metadata_reader *reader, const hs_file_object *coordinate,
                          hs_coordinate_sample *sample);
/* Sets the `ends` of a numeric coordinate, from up to HS_SAMPLES of its values. */
void hs_read_ends(hs_metadata_reader *reader, hs_file_object *coordinate);
/* Finds the least and the greatest unpacked value of a numeric coordinate. A long one is only
 * sampled, so it has a range only if the samples are sorted. Returns false if it has none. */
bool hs_read_range_of(hs_metadata_reader *reader, const hs_file_object *coordinate,
                      double range[2]);

/* Every rank holds a coordinate's strings, whether or not a result keeps them. */
#define HS_MOST_STRINGS (INT64_C(1) << 20)
/* Sets a coordinate's `strings` to the texts, padded to the longest, unless that takes too much
 * memory. */
bool hs_keep_strings(hs_arena *arena, const char *const *texts, int64_t count,
                     hs_file_object *coordinate);

#endif
