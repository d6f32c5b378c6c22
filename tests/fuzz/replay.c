/* Gives saved inputs to a fuzz target, with any compiler. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "fuzz.h"

/* The buffer has no slack, so that a sanitizer sees a read past its end. */
static bool replay(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    size_t size = (size_t)status.st_size;
    uint8_t *data = malloc(size ? size : 1);
    bool loaded = data && fread(data, 1, size, file) == size;
    (void)fclose(file);
    if (loaded)
        LLVMFuzzerTestOneInput(data, size);
    free(data);
    return loaded;
}

int main(int argc, char **argv)
{
    for (int k = 1; k < argc; k++) {
        (void)fprintf(stderr, "%s\n", argv[k]);
        if (!replay(argv[k])) {
            perror(argv[k]);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
