/* A correctly rounded a * b + c without the instruction, for the default rounding mode. The C
 * libraries of Windows round some results twice, which would change our bits. */
#pragma once

float soft_fmaf(float a, float b, float c);
double soft_fma(double a, double b, double c);
