/* Checks the software multiply-add that Windows and macOS use against Linux's C library. */
#include "platform/soft_fma.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static long failures;

static uint64_t random_below(uint64_t stop) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state ^ state >> 32) % stop;
}

/* Few digits, or long runs of equal ones, make ties and near ties common. */
static double random_number(int digits, int exponent) {
    const double special[] = {0, INFINITY, NAN};
    const double sign = random_below(2) ? 1 : -1;
    const uint64_t top = (uint64_t)1 << (digits - 1);
    const uint64_t low = random_below(top) >> random_below(digits);
    const uint64_t patterns[] = {top + low, 2 * top - 1 - low,
                                 top + (low << random_below(digits)) % top};
    return sign * (random_below(50) == 0
                       ? special[random_below(3)]
                       : ldexp((double)patterns[random_below(3)], exponent - digits));
}

static int random_within(int reach) { return (int)random_below(2 * reach + 1) - reach; }

static void expect(double actual, double expected, double a, double b, double c) {
    if (memcmp(&actual, &expected, sizeof actual) && !(isnan(actual) && isnan(expected)) &&
        failures++ < 20) {
        printf("%a * %a + %a gave %a, not %a\n", a, b, c, actual, expected);
    }
}

static void check(int digits, int reach) {
    const int first = random_within(reach);
    const int product = random_within(reach + digits);
    const double a = random_number(digits, first);
    const double b = random_number(digits, product - first);
    const double addends[] = {random_number(digits, product + random_within(3 * digits)),
                              random_number(digits, random_within(reach)), -a * b};
    const double c = addends[random_below(3)];
    if (digits == 53) {
        expect(soft_fma(a, b, c), fma(a, b, c), a, b, c);
    } else {
        expect(soft_fmaf((float)a, (float)b, (float)c), fmaf((float)a, (float)b, (float)c), a, b,
               c);
    }
}

int main(void) {
    for (int i = 0; i < 20000000; i++) {
        check(53, 1080);
        check(24, 155);
    }
    printf("the software multiply-add: %ld results differ\n", failures);
    return failures > 0;
}
