/* The slow path: the functions of which an image has one copy. Part of dpa_trace.h. */
#ifndef DPA_TRACE_OFF
#include "fault.h"
#include "log.h"
#include "record.h"
#include "ring.h"
#endif
