/* A trace has billions of lines, so they are formatted without printf, and a repeated place is formatted once. */
#include "tools/memtrace/printer.h"

#include <inttypes.h>
#include <string.h>

#include "export/csv.h"
#include "profile/label.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    BUFFER_SIZE = 1 << 16,
    LONGEST_NUMBERS = 128, /* the longest line without its place */
};

struct trace_format {
    const char *name, *heading;
    /* Writes the start of a line at `at`, and returns its end. */
    char *(*put_access)(char *at, const struct trace_access *access);
    /* Prints the rest of it, without the newline. NULL if there is none. */
    void (*print_place)(FILE *out, const struct frame *frame);
    struct trace_consumer consumer;
};

struct trace_printer {
    const struct trace_format *format;
    FILE *out;
    size_t functions_sent;

    FILE *place; /* the end of the lines, in `place_text` */
    char *place_text;
    size_t place_size;
    uint32_t function;
    int32_t line;

    char buffer[BUFFER_SIZE];
};

static char *put_hex(char *at, uint64_t value, int least_digits)
{
    int digits = MAX((67 - __builtin_clzll(value | 1)) / 4, least_digits);
    for (int i = digits - 1; i >= 0; i--, value >>= 4) at[i] = "0123456789abcdef"[value & 15];
    return at + digits;
}

static char *put_decimal(char *at, uint32_t value)
{
    int digits = 1;
    for (uint32_t rest = value; rest >= 10; rest /= 10) digits++;
    for (int i = digits - 1; i >= 0; i--, value /= 10) at[i] = (char)('0' + value % 10);
    return at + digits;
}

static char *put_fields(char *at, const struct trace_access *access, char separator)
{
    const char address_start[] = {separator, '0', 'x'};
    at = put_decimal(at, access->pid);
    *at++ = separator;
    at = put_decimal(at, access->thread);
    *at++ = separator;
    *at++ = "RWMI"[access->kind];
    at = put_hex(mempcpy(at, address_start, sizeof address_start), access->address, 1);
    *at++ = separator;
    at = put_decimal(at, access->size);
    *at++ = separator;
    at = stpcpy(at, trace_region_name(access->region));
    return put_hex(mempcpy(at, address_start, sizeof address_start), access->instruction, 1);
}

static char *put_text(char *at, const struct trace_access *access)
{
    return put_fields(at, access, ' ');
}

static void print_text_place(FILE *out, const struct frame *frame)
{
    AUTO_FREE char *label = label_frame(frame, (struct label_style){.line = LABEL_CURRENT_LINE});
    fprintf(out, " %s", label);
}

static char *put_csv(char *at, const struct trace_access *access)
{
    return put_fields(at, access, ',');
}

static void print_csv_place(FILE *out, const struct frame *frame)
{
    fputc(',', out);
    csv_write_text(out, frame->name);
    fputc(',', out);
    csv_write_text(out, frame->file);
    fprintf(out, ",%d", frame->line);
}

static char *put_lackey(char *at, const struct trace_access *access)
{
    static const char starts[TRACE_KIND_COUNT][4] = {" L ", " S ", " M ", "I  "};
    at = put_hex(mempcpy(at, starts[access->kind], 3), access->address, 8);
    *at++ = ',';
    return put_decimal(at, access->size);
}

/* Neither of Dinero's formats can say that an access modifies, so that takes a read and a write. */
static char *put_din(char *at, const struct trace_access *access, bool extended)
{
    for (int kind = access->kind;; kind = TRACE_WRITE) {
        *at++ = (extended ? "rwri" : "0102")[kind];
        *at++ = ' ';
        at = put_hex(at, access->address, 1);
        if (extended) at = put_hex(stpcpy(at, " "), access->size, 1);
        if (kind != TRACE_MODIFY) return at;
        *at++ = '\n';
    }
}

static char *put_dinero(char *at, const struct trace_access *access)
{
    return put_din(at, access, false);
}

static char *put_xdin(char *at, const struct trace_access *access)
{
    return put_din(at, access, true);
}

static void move_to(struct trace_printer *printer, const struct memtrace *trace, const struct trace_access *access)
{
    printer->function = access->function;
    printer->line = access->line;
    rewind(printer->place);
    struct frame frame = trace->functions.items[access->function];
    frame.line = access->line;
    if (printer->format->print_place) printer->format->print_place(printer->place, &frame);
    fputc('\n', printer->place);
    fflush(printer->place);
}

static char *drain(struct trace_printer *printer, const char *end)
{
    fwrite(printer->buffer, 1, (size_t)(end - printer->buffer), printer->out);
    return printer->buffer;
}

/* Each byte of a name or a file may become three, and a place is still shorter than the buffer. */
_Static_assert(LONGEST_NUMBERS + 8 * TRACE_LONGEST_TEXT < BUFFER_SIZE, "a line must fit");

static bool print_lines(void *context, const struct memtrace *trace, const struct trace_batch *batch)
{
    struct trace_printer *printer = context;
    char *at = printer->buffer;
    for (const struct trace_access *access = batch->accesses; access < batch->accesses + batch->count; access++) {
        if (!printer->place_size || access->function != printer->function || access->line != printer->line)
            move_to(printer, trace, access);
        if ((size_t)(at - printer->buffer) + LONGEST_NUMBERS + printer->place_size > BUFFER_SIZE)
            at = drain(printer, at);
        at = mempcpy(printer->format->put_access(at, access), printer->place_text, printer->place_size);
    }
    drain(printer, at);
    return !ferror(printer->out);
}

static bool print_mapping(void *context, uint32_t pid, const struct trace_span *span, const char *path)
{
    struct trace_printer *printer = context;
    fprintf(printer->out, "%" PRIu32 " 0x%" PRIx64 " 0x%" PRIx64 " %s", pid, span->start, span->end,
            trace_region_name((enum trace_region)span->region));
    if (span->region == TRACE_FILE) fprintf(printer->out, " 0x%" PRIx64 " %s", span->offset, path);
    fputc('\n', printer->out);
    return !ferror(printer->out);
}

/* src/bindings/pyprof/memtrace.py reads this. */
static bool print_arrays(void *context, const struct memtrace *trace, const struct trace_batch *batch)
{
    struct trace_printer *printer = context;
    for (; printer->functions_sent < trace->functions.count; printer->functions_sent++) {
        const struct frame *function = &trace->functions.items[printer->functions_sent];
        fprintf(printer->out, "function\t%s\t%s\t%d\n", function->name, function->file, function->first_line);
    }
    fprintf(printer->out, "accesses\t%zu\n", batch->count);
    fwrite(batch->accesses, sizeof *batch->accesses, batch->count, printer->out);
    return !ferror(printer->out);
}

const struct trace_format *trace_format_named(const char *name)
{
    static const struct trace_format formats[] = {
        {"text", "", put_text, print_text_place, {.accesses = print_lines}},
        {"csv",
         "pid,thread,kind,address,size,region,instruction,function,file,line\n",
         put_csv,
         print_csv_place,
         {.accesses = print_lines}},
        {"lackey", "", put_lackey, NULL, {.accesses = print_lines}},
        {"dinero", "", put_dinero, NULL, {.accesses = print_lines}},
        {"xdin", "", put_xdin, NULL, {.accesses = print_lines}},
        {"maps", "", NULL, NULL, {.mapping = print_mapping}},
        {"arrays", "", NULL, NULL, {.accesses = print_arrays}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (strcmp(formats[i].name, name) == 0) return &formats[i];
    return NULL;
}

struct trace_printer *trace_printer_create(const struct trace_format *format, FILE *out)
{
    struct trace_printer *printer = alloc_zeroed(1, sizeof *printer);
    printer->format = format;
    printer->out = out;
    printer->place = alloc_check(open_memstream(&printer->place_text, &printer->place_size));
    fputs(format->heading, out);
    return printer;
}

void trace_printer_destroy(struct trace_printer *printer)
{
    fclose(printer->place);
    free(printer->place_text);
    free(printer);
}

struct trace_consumer trace_printer_consumer(struct trace_printer *printer)
{
    struct trace_consumer consumer = printer->format->consumer;
    consumer.context = printer;
    return consumer;
}
