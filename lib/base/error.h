/* Errors. A function that fails returns false or NULL, and leaves the cause in a record that
 * belongs to its thread. Callers add context on the way up; nothing in the library prints. */
#ifndef HS_BASE_ERROR_H
#define HS_BASE_ERROR_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HS_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The values are the program's exit statuses. */
typedef enum { HS_OK = 0, HS_FAILED = 1, HS_MISTAKE = 2 } hs_status;

typedef struct {
    hs_status status;
    char message[2044]; /* UTF-8; no prefix and no final newline */
} hs_error;

/* This thread's latest error. */
hs_error *hs_last_error(void);

/* Records an error. Its arguments may quote the latest message. `system_error` is an errno or 0. */
void hs_record_error(hs_status status, int system_error, const char *format, ...) HS_PRINTF(3);
void hs_record_context(const char *format, ...) HS_PRINTF(1);

static inline bool hs_false(void)
{
    return false;
}

/* Each of these is false, for `return hs_fail(...)`. */
#define hs_fail(...) (hs_record_error(HS_FAILED, 0, __VA_ARGS__), hs_false())
/* Appends ": " and what the errno `code` means. */
#define hs_fail_errno(code, ...) (hs_record_error(HS_FAILED, code, __VA_ARGS__), hs_false())
/* A wrong option, argument or statement. */
#define hs_mistake(...) (hs_record_error(HS_MISTAKE, 0, __VA_ARGS__), hs_false())
/* Puts this text and ": " before the latest message. */
#define hs_fail_within(...) (hs_record_context(__VA_ARGS__), hs_false())

#ifdef __cplusplus
}
#endif

#endif
