/* Runs an operator, forward or backward, for a program that XLA has compiled. */
#pragma once

#include "bindings/xla/interface.h"

/* Returns NULL, or an error that XLA then owns. */
void *handle_xla_call(const struct xla_frame *frame);
