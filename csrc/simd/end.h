/* Every kernels.c includes this last, because Clang wants its target pragma closed. */
#ifdef TARGET_PUSHED
#pragma clang attribute pop
#endif
