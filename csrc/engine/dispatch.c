#include "engine/dispatch.h"

#include <stdatomic.h>
#include <string.h>

#define LIST_ISA(name, unused) {#name, cpu_runs_##name},
static const struct {
    const char *name;
    bool (*runs_here)(void);
} ISAS[] = {FOR_EACH_BACK_END(LIST_ISA, 0)};

enum { ISA_COUNT = sizeof ISAS / sizeof *ISAS, NO_ISA = -1 };

static atomic_int selected = NO_ISA;

static int nth_available(int n) {
    for (int i = 0; i < ISA_COUNT; i++) {
        if (ISAS[i].runs_here() && n-- == 0) {
            return i;
        }
    }
    return NO_ISA;
}

int isa_number(void) {
    if (selected == NO_ISA) {
        selected = nth_available(0);
    }
    return selected;
}

const char *isa_available(int n) {
    const int number = nth_available(n);
    return number == NO_ISA ? NULL : ISAS[number].name;
}

bool isa_select(const char *name) {
    for (int i = 0; i < ISA_COUNT; i++) {
        if (strcmp(ISAS[i].name, name) == 0 && ISAS[i].runs_here()) {
            selected = i;
            return true;
        }
    }
    return false;
}

const char *isa_selected(void) { return ISAS[isa_number()].name; }
