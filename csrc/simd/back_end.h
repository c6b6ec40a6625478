/* Every kernels.c includes this first. The build compiles each once for every back end and
 * precision, with BACK_END and PRECISION defined. The defaults below are for editors and
 * linters. */
#pragma once

#ifndef BACK_END
#define BACK_END portable
#define PRECISION 32
#endif

#define QUOTED(text) #text
// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): a file name
#define BACK_END_HEADER(name) QUOTED(simd/name.h)
// clang-format on
#ifdef ONE_LANE
#include "simd/one_lane.h"
#else
#include BACK_END_HEADER(BACK_END)
#endif

/* The name of a family's table of kernels in this compilation, which engine/dispatch.h expects. */
#define KERNEL_TABLE(family) KERNEL_TABLE_OF(family, BACK_END, PRECISION)
#define KERNEL_TABLE_OF(family, back_end, precision) JOIN_TABLE_NAME(family, back_end, precision)
#define JOIN_TABLE_NAME(family, back_end, precision) family##_kernels_##back_end##_##precision
