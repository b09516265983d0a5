#include "platform/kernel_symbols.h"

#include <fcntl.h>
#include <string.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"

/* The list gives no sizes, and leaves out code that is generated at run time. */
enum {
    LARGEST_FUNCTION = 1 << 16
};

static int compare_symbols(const void *a, const void *b)
{
    uint64_t left = ((const struct kernel_symbol *)a)->address, right = ((const struct kernel_symbol *)b)->address;
    return COMPARE(left, right);
}

/* Each line is an address, a letter for the kind, a name, and perhaps a tab and a module. */
void kernel_symbols_read(struct kernel_symbols *symbols)
{
    AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    symbols->text = proc_read_all(fd, NULL);
    for (char *rest = symbols->text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (!address || strnlen(line, 4) < 4 || !strchr("tTwW", line[1])) continue;
        line += 3;
        line[strcspn(line, ".\t")] = '\0'; /* .cold and .isra.0 too */
        VEC_PUSH(&symbols->sorted, (struct kernel_symbol){address, line});
    }
    if (symbols->sorted.count)
        qsort(symbols->sorted.items, symbols->sorted.count, sizeof(struct kernel_symbol), compare_symbols);
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
    free(symbols->text);
    VEC_FREE(&symbols->sorted);
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    size_t below = VEC_COUNT_LEADING(symbol, &symbols->sorted, symbol->address <= address);
    const struct kernel_symbol *nearest = below ? &symbols->sorted.items[below - 1] : NULL;
    return nearest && address - nearest->address < LARGEST_FUNCTION ? nearest->name : NULL;
}
