/* Loops whose time goes to one kind of instruction, and a JIT compiler that publishes a perf map. Build with -O3. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    COUNT = 1024,
    LINKS = 1 << 16,
    STEPS = 1 << 20
};

static double values[COUNT];
static uint32_t links[LINKS];

void packed_division(void)
{
    for (int sweep = 0; sweep < STEPS / COUNT; sweep++)
        for (int i = 0; i < COUNT; i++) values[i] = 3 / (values[i] + 1) + 1;
}

double scalar_division(void)
{
    double value = values[0];
    for (int i = 0; i < STEPS / 4; i++) value = 3 / (value + 1) + 1;
    return value;
}

uint64_t scalar_integers(void)
{
    uint64_t hash = links[0];
    for (int i = 0; i < STEPS; i++) hash = (hash ^ hash >> 7) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

uint32_t pointer_chase(void)
{
    if (!links[0])
        for (uint32_t i = 0; i < LINKS; i++) links[i] = (i * 5 + 12345) % LINKS;
    uint32_t at = 0;
    for (int i = 0; i < STEPS / 2; i++) at = links[at];
    return at;
}

extern const char template_start[], template_end[];
/* A function that calls its second argument, if there is one, and then counts its first down. */
__asm__(".section .rodata\n"
        "template_start:\n"
        "    push %rbx\n"
        "    mov %rdi, %rbx\n"
        "    test %rsi, %rsi\n"
        "    jz 1f\n"
        "    call *%rsi\n"
        "1:  imul %rax, %rax\n"
        "    imul %rax, %rax\n"
        "    dec %rbx\n"
        "    jnz 1b\n"
        "    pop %rbx\n"
        "    ret\n"
        "template_end:\n"
        ".previous\n");

/* Emits the function at `place`, or anywhere if that is NULL, and publishes it if it has a name. */
void *jit_compile(void *place, const char *name)
{
    size_t size = (size_t)(template_end - template_start);
    if (!place) place = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(place, template_start, size);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = name ? fopen(path, "a") : NULL;
    if (!map) return place;
    fprintf(map, "%zx %zx %s\n", (size_t)place, size, name);
    fclose(map);
    return place;
}
