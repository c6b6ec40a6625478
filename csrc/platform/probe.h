/* The build preprocesses this first, to refuse a compiler that would fail later and to learn which
 * back ends its target has. */
#include "platform/cpu.h"

/* The kernels are written with the vector types of GCC and Clang. On Windows GCC misaligns such a
 * vector on the stack, which crashes. */
#if defined(__clang__) ? __clang_major__ < 13 : __GNUC__ < 10
#error "ascend_ops needs GCC 10 or Clang 13, or later"
#elif defined(_WIN32) && !(defined(__clang__) && defined(__MINGW64__))
#error "on Windows, ascend_ops needs Clang for 64-bit MinGW"
#endif

#define NAME_BACK_END(name, unused) name
// clang-format off
back ends: FOR_EACH_BACK_END(NAME_BACK_END, 0)
