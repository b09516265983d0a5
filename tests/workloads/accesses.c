/* Every kind of access, in a program so bare that each run makes the same ones. Link it with -nostdlib -static. */
#include <immintrin.h>
#include <sys/syscall.h>

enum {
    WORDS = 1 << 12
};

static volatile long words[WORDS];
static long counter;
static float floats[8];
static char saved[512] __attribute__((aligned(16)));

__attribute__((target("avx"), noinline)) static void move_some_lanes(void)
{
    __m256i mask = _mm256_setr_epi32(-1, 0, 0, -1, -1, 0, -1, (int)words[1]);
    _mm256_maskstore_ps(floats, mask, _mm256_maskload_ps((const float *)saved, mask));
}

__attribute__((force_align_arg_pointer)) void begin(void)
{
    for (unsigned i = 0, at = 1; i < 2000; i++, at = at * 1103515245 + 12345) {
        words[(at >> 16) % WORDS] = words[i] + 1;
        __asm__ volatile("addq $1, %0" : "+m"(counter));
        __asm__ volatile("incq 60(%0)" : : "r"(&words[i]) : "memory"); /* some straddle two lines */
    }
    __atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
    void *to = saved, *from = floats;
    long count = sizeof floats;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    move_some_lanes();
    __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0) : "memory");
}
