/* Chooses which back end's kernels run. A back end is the code for one instruction set (ISA). */
#pragma once

#include "engine/dtype.h"
#include "platform/cpu.h"

/* The name of the nth best back end that this CPU can run, or NULL past the last. */
const char *isa_available(int n);

/* Selects a back end, in place of the default, which is the best. False, with nothing changed, if
 * `name` is not available. */
bool isa_select(const char *name);

const char *isa_selected(void);

/* The position of the selected one in FOR_EACH_BACK_END. */
int isa_number(void);

/* Goes after the definition of `struct <family>_kernels`. Defines `<family>_kernels(precision)`,
 * which gives the selected back end's table for DTYPE_FLOAT32 or DTYPE_FLOAT64. */
#define DECLARE_KERNELS(family)                                                                    \
    FOR_EACH_BACK_END(DECLARE_TABLES, family)                                                      \
    static inline const struct family##_kernels *family##_kernels(enum dtype precision) {          \
        static const struct family##_kernels *const tables[][2] = {                                \
            FOR_EACH_BACK_END(LIST_TABLES, family)};                                               \
        return tables[isa_number()][precision == DTYPE_FLOAT64];                                   \
    }

#define DECLARE_TABLES(back_end, family)                                                           \
    extern const struct family##_kernels family##_kernels_##back_end##_32,                         \
        family##_kernels_##back_end##_64;
#define LIST_TABLES(back_end, family)                                                              \
    {&family##_kernels_##back_end##_32, &family##_kernels_##back_end##_64},
