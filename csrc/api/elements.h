/* The checks of a call that must read its arrays, and so come after planning. */
#pragma once

#include "api/entries.h"
#include "api/labels.h"
#include "api/survey.h"

static inline bool check_elements(struct call *call) {
    return check_floats_as_integers(call) && (!call->labels || check_labels(call)) &&
           (!call->entries || check_entries(call));
}
