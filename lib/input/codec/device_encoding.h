/* Divides a pipeline of filters between the host and a device. */
#ifndef HS_INPUT_CODEC_DEVICE_ENCODING_H
#define HS_INPUT_CODEC_DEVICE_ENCODING_H

#include "encoded_chunk.h"
#include "input/model/object.h"

/* Describes the filters that a device is to undo, leaving out filter k if bit k of `skipped` is
 * set. Returns their bits, which may be none. The host must undo the others first. */
uint32_t hs_device_encoding(const hs_filter *filters, int32_t count, uint32_t skipped,
                            hs_encoding *encoding);

#endif
