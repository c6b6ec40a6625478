/* The checks of a call that must read its arrays, and so come after planning. */
#pragma once

#include "api/entries.h"
#include "api/labels.h"
#include "api/selectors.h"

static inline bool check_elements(struct call *call) {
    const struct operator_description *description = call->description;
    return check_selectors(call) && (!call->labels || check_labels(call)) &&
           (!call->entries || call->spoils_bad_rows || check_entries(call)) &&
           (!description->check_elements || description->check_elements(call));
}
