#include <stdint.h>

/* The handler's argument. */
struct wake_up {
    uint64_t ring, completions, queue, length, posts;
};

void handler(uint64_t argument);
