#include "platform/cpu.h"

bool cpu_runs_portable(void) { return true; }

#ifdef __x86_64__
#include <cpuid.h>
#include <stdatomic.h>

/* The CPU is asked directly, as __builtin_cpu_supports needs a library that not every toolchain
 * links. An instruction set also needs the system to save its registers, which these bits of XCR0
 * show. */
enum { SAVES_256_BITS = 0x06, SAVES_512_BITS = 0xe6 };

struct features {
    unsigned eax, ebx, ecx, edx;
};

static struct features ask_cpu(unsigned leaf) {
    struct features found = {0};
    __get_cpuid_count(leaf, 0, &found.eax, &found.ebx, &found.ecx, &found.edx);
    return found;
}

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* Only for a CPU that reports OSXSAVE. */
static unsigned saved_registers(void) {
    unsigned low = 0;
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
}

bool cpu_runs_avx2(void) {
    return has_all(ask_cpu(1).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) &&
           has_all(ask_cpu(7).ebx, bit_AVX2) && has_all(saved_registers(), SAVES_256_BITS);
}

bool cpu_runs_avx512(void) {
#ifdef ASCEND_OPS_EMULATED_AVX512
    return cpu_runs_avx2();
#elif defined(__APPLE__)
    /* macOS saves the wide registers only for a thread that has used them, so the answer would
     * depend on the thread that asks. Few Macs have AVX-512. */
    return false;
#else
    return cpu_runs_avx2() && has_all(saved_registers(), SAVES_512_BITS) &&
           has_all(ask_cpu(7).ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
#endif
}

#ifndef ASCEND_OPS_ALWAYS_STREAM
/* Intel's family 6, model 85: the Skylake, Cascade Lake and Cooper Lake servers. */
static bool is_skylake_server(void) {
    enum { FAMILY_AND_MODEL = 0x0fff0ff0, FAMILY_6_MODEL_85 = 0x00050650 };
    return ask_cpu(0).ebx == signature_INTEL_ebx &&
           (ask_cpu(1).eax & FAMILY_AND_MODEL) == FAMILY_6_MODEL_85;
}

/* A Skylake server's core takes up to 1.6 times as long with streamed stores. The answer is kept
 * because asking the CPU is slow in a virtual machine. */
bool cpu_gains_by_streaming(void) {
    enum { NOT_ASKED, GAINS, LOSES };
    static atomic_int answer = NOT_ASKED;
    if (answer == NOT_ASKED) {
        answer = is_skylake_server() ? LOSES : GAINS;
    }
    return answer == GAINS;
}
#else
/* For the builds that must test streaming on any CPU. */
bool cpu_gains_by_streaming(void) { return true; }
#endif
#else
bool cpu_gains_by_streaming(void) { return false; }
#endif

#ifdef __aarch64__
bool cpu_runs_neon(void) { return true; }
#endif
