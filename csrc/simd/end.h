/* Ends a kernels.c: Clang wants its target pragma closed. */
#ifdef TARGET_PUSHED
#pragma clang attribute pop
#endif
