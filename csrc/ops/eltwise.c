#include "ops/eltwise.h"

#include "runtime/dispatch.h"
#include "runtime/float_state.h"
#include "runtime/map.h"

bool op_eltwise(struct layout *layout, enum dtype precision,
                const struct eltwise_options *options) {
    const float_state state = float_state_enter();
    const struct kernels *kernels = kernels_for(precision);
    const struct map map = {
        .kernel = kernels->eltwise,
        .options = options,
        .batch = kernels->batch,
        .storage = shared_storage(layout->operands, layout->operand_count, precision),

        .nanoseconds = 0.014 * (double)(layout->operand_count * dtype_size(precision)),
    };
    const bool done = map_run(&map, layout);
    float_state_leave(state);
    return done;
}
