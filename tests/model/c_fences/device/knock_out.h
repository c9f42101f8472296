/* Lets the test take out any one fence of the unchanged runtime. Include it before the runtime.
 *
 * Each call of a fence becomes a macro that first tells the model its file and line. */
#ifndef KNOCK_OUT_H
#define KNOCK_OUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Says whether the fence at this place is left in. */
bool weak_reach(const char *file, uint32_t line);
/* Makes a static variable of the runtime part of the model's memory. */
void weak_add_static(void *start, size_t size);
/* Lets the model's clocks run on. */
void weak_pass(uint64_t nanoseconds);

#define IS_LEFT_IN weak_reach(__FILE__, __LINE__)

/* port.h both defines and calls these two, so the macros must tell a definition from a call. A
 * definition has `void` between its parentheses, and is renamed. A call has nothing there. */
#define dpa__write_back(parameters) WRITE_BACK_##parameters
#define WRITE_BACK_void real_write_back(void)
#define WRITE_BACK_ (IS_LEFT_IN ? real_write_back() : (void)0)

#define dpa__invalidate(parameters) INVALIDATE_##parameters
#define INVALIDATE_void real_invalidate(void)
#define INVALIDATE_ (IS_LEFT_IN ? real_invalidate() : (void)0)

#include <dpa_trace/port.h>

/* All callers of this function share its two write-backs. So that each caller is tested too, a call
 * that is taken out becomes a plain store. */
#define dpa__publish_word(word, value) \
    (IS_LEFT_IN ? dpa__publish_word(word, value) : (void)(*(word) = (value)))

#endif
