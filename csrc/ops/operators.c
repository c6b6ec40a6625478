#include "ops/operators.h"

#include "ops/unary/operator.h"

/* A file in one of these folders defines each <name>_description. The unary functions have their
 * own list. */
#define FOR_EACH_OPERATOR(X)                                                                       \
    X(kl_div)                                                                                      \
    X(kl_div_with_logits)                                                                          \
    X(js_div_with_logits)                                                                          \
    X(sparse_kl_div_with_logits)                                                                   \
    X(cross_entropy_with_logits)                                                                   \
    X(entropy_with_logits) X(compare_logits) X(eltwise) X(one_hot) X(quick_ulps)

#define DECLARE(name) extern const struct operator_description name##_description;
FOR_EACH_OPERATOR(DECLARE)

const struct operator_description *find_operator(const char *name) {
#define LIST(name) &name##_description,
    static const struct operator_description *const all[] = {FOR_EACH_OPERATOR(LIST) NULL};
    for (int i = 0; all[i]; i++) {
        if (strcmp(all[i]->name, name) == 0) {
            return all[i];
        }
    }
    return find_unary_function(name);
}
