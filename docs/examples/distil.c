/* The KL divergence of two rows of logits and its gradient, from C or C++.
 *
 *     make library
 *     cc -Ibuild/library docs/examples/distil.c -Lbuild/library -lascend_ops -o distil
 *     LD_LIBRARY_PATH=build/library ./distil
 */
#include <ascend_ops.h>

#include <math.h>
#include <stdio.h>

int main(void) {
    float student[2][3] = {{0, 1, 2}, {5, 5, 5}};
    float teacher[2][3] = {{0, 1, -INFINITY}, {7, 7, 7}};
    float gradient[2][3];
    float loss = 0;
    float one = 1;

    const ptrdiff_t shape[] = {2, 3};
    const ascend_ops_array logits = {student, ASCEND_OPS_FLOAT32, 2, shape, NULL, 0};
    const ascend_ops_array target_logits = {teacher, ASCEND_OPS_FLOAT32, 2, shape, NULL, 0};
    const ascend_ops_array of_logits = {gradient, ASCEND_OPS_FLOAT32, 2, shape, NULL, 0};
    const ascend_ops_array out = {&loss, ASCEND_OPS_FLOAT32, 0, NULL, NULL, 0};
    const ascend_ops_array upstream = {&one, ASCEND_OPS_FLOAT32, 0, NULL, NULL, 0};
    const ascend_ops_array *const gradients[] = {&of_logits, NULL}; /* none for the teacher */

    const ptrdiff_t axis = -1;
    const double temperature = 1;
    const ascend_ops_kl_div_with_logits_args args = {&logits, &target_logits, ASCEND_OPS_REDUCE_SUM,
                                                     axis,    temperature,    NULL};

    ascend_ops_call call;
    if (ascend_ops_plan_kl_div_with_logits(&call, &args, NULL) != ASCEND_OPS_OK ||
        ascend_ops_forward(&call, &out) != ASCEND_OPS_OK ||
        ascend_ops_backward(&call, &upstream, gradients, 2) != ASCEND_OPS_OK) {
        fprintf(stderr, "%s\n", call.message);
        return 1;
    }
    printf("loss %.4f, gradient %.4f %.4f %.4f\n", loss, gradient[0][0], gradient[0][1],
           gradient[0][2]);
    return 0;
}
