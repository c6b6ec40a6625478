/* A correctly rounded a * b + c without the instruction, for the default rounding mode. A C library
 * that rounded twice would change our results, and only Linux's fma is tested. */
#pragma once

float soft_fmaf(float a, float b, float c);
double soft_fma(double a, double b, double c);
