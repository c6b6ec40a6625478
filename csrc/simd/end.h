/* Ends a kernel translation unit: Clang wants its target pragma closed. */
#ifdef TARGET_PUSHED
#pragma clang attribute pop
#endif
