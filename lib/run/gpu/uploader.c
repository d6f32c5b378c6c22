/* An event after each copy tells when its buffer may be filled again. */
#include "run/gpu/uploader.h"

#include <string.h>

static char *current_buffer(const hs_uploader *uploader)
{
    return uploader->pinned + uploader->current * uploader->buffer_bytes;
}

bool hs_send_staged(hs_uploader *uploader)
{
    if (uploader->staged == 0)
        return true;
    const hs_backend *gpu = hs_gpu_backend();
    hs_executor *sender = uploader->senders[uploader->current];
    bool ok = gpu->copy(sender, uploader->target, current_buffer(uploader), uploader->staged) &&
              gpu->record_event(sender, uploader->current);
    /* After a copy of both buffers, the next must wait for that one. */
    uploader->current = uploader->staged > uploader->buffer_bytes ? 0 : !uploader->current;
    uploader->staged = 0;
    return ok;
}

static bool continues(const hs_uploader *uploader, const hs_executor *sender, const char *target,
                      int64_t bytes)
{
    return uploader->staged > 0 && uploader->senders[uploader->current] == sender &&
           target == uploader->target + uploader->staged &&
           uploader->staged + bytes <= uploader->buffer_bytes;
}

int64_t hs_staging_room(const hs_uploader *uploader, const hs_executor *sender, const char *target)
{
    return uploader->buffer_bytes - (continues(uploader, sender, target, 1) ? uploader->staged : 0);
}

static bool wait_for_buffer(const hs_uploader *uploader, int buffer)
{
    hs_executor *sender = uploader->senders[buffer];
    return !sender || hs_gpu_backend()->wait_for_event(sender, buffer);
}

void *hs_stage_upload(hs_uploader *uploader, hs_executor *sender, char *target, int64_t bytes)
{
    if (!continues(uploader, sender, target, bytes)) {
        bool takes_both = bytes > uploader->buffer_bytes;
        if (!hs_send_staged(uploader) || (takes_both && !wait_for_buffer(uploader, 1)))
            return NULL;
        uploader->current = takes_both ? 0 : uploader->current;
        if (!wait_for_buffer(uploader, uploader->current))
            return NULL;
        uploader->senders[uploader->current] = sender;
        uploader->target = target;
    }
    uploader->staged += bytes;
    return current_buffer(uploader) + uploader->staged - bytes;
}

bool hs_upload(hs_uploader *uploader, hs_executor *sender, void *target, const void *from,
               int64_t bytes)
{
    for (int64_t done = 0, piece = 0; done < bytes; done += piece) {
        char *to = (char *)target + done;
        piece = hs_min(bytes - done, hs_staging_room(uploader, sender, to));
        void *staged = hs_stage_upload(uploader, sender, to, piece);
        if (!staged)
            return false;
        memcpy(staged, (const char *)from + done, (size_t)piece);
    }
    return hs_send_staged(uploader);
}
