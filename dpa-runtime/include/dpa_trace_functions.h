/* Records each function of the files that are compiled with -finstrument-functions, as a span that
 * the host names from the image's DWARF or symbols.
 *
 * Include this in exactly one file of the image. It needs the port's current lane. The spans are in
 * the class user0, or in the category DPA_TRACE_FUNCTION_CATEGORY.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef DPA_TRACE_FUNCTIONS_H
#define DPA_TRACE_FUNCTIONS_H

#include "dpa_trace.h"

#ifdef DPA__NO_CURRENT_LANE
#error "function tracing needs the current lane: define DPA_TRACE_CURRENT_LANE in every file, and dpa_trace_port_current_lane() in one"
#endif

#ifndef DPA_TRACE_FUNCTION_CATEGORY
#define DPA_TRACE_FUNCTION_CATEGORY 0
#endif

#define DPA__HOOK __attribute__((no_instrument_function, used)) void
DPA__HOOK __cyg_profile_func_enter(void *function, void *caller);
DPA__HOOK __cyg_profile_func_exit(void *function, void *caller);

#if defined(DPA_TRACE_OFF) || defined(DPA_TRACE_CRIT_ONLY)

DPA__HOOK __cyg_profile_func_enter(void *function, void *caller) { (void)function, (void)caller; }
DPA__HOOK __cyg_profile_func_exit(void *function, void *caller) { (void)function, (void)caller; }

#else

#define DPA__FUNCTION(function)                              \
    DPA__FIELD(DPA__VARINT64, "function", "i64", "function", \
               dpa__zigzag((int64_t)((uintptr_t)(function) - dpa__table())))
#define DPA__FUNCTION_SITE(kind)                                                      \
    DPA__SITE(dpa_site, 0, 0, 0,                                                      \
              kind "\0user" DPA__STRING(DPA_TRACE_FUNCTION_CATEGORY) "\0function\0\0" \
                  DPA__DESCRIBE("function", "i64", "function"))

/* A return must know whether its call was recorded, and the hooks get no place to note that. So the
 * lane counts the recorded calls that are open, and those left out within them. Below a call that
 * was left out, all are. */
DPA__HOOK __cyg_profile_func_enter(void *function, void *caller) {
    DPA__FUNCTION_SITE("span_begin");
    dpa_lane *lane = DPA__CURRENT;
    struct dpa__writer *w = lane->writer;
    (void)caller;
    if (dpa__records(lane, 7 + DPA_TRACE_FUNCTION_CATEGORY) && !w->skipped_calls &&
        DPA__WRITE(lane, &dpa_site, 1, dpa__cycles(), DPA__FUNCTION(function)))
        w->calls++;
    else if (w->calls)
        w->skipped_calls++;
}

DPA__HOOK __cyg_profile_func_exit(void *function, void *caller) {
    DPA__FUNCTION_SITE("span_end");
    dpa_lane *lane = DPA__CURRENT;
    struct dpa__writer *w = lane->writer;
    (void)caller;
    if (w->skipped_calls) {
        w->skipped_calls--;
    } else if (w->calls) {
        w->calls--;
        (void)DPA__WRITE(lane, &dpa_site, -1, dpa__cycles(), DPA__FUNCTION(function));
    }
}

#endif

#endif
