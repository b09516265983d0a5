#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "sampler/stream.h"

enum {
    RECORDS = 200000,
    MOST_WORDS = 40,
    SHARED_SIZE = 1 << 18
};

static _Noreturn void write_numbered_records(struct stream *stream)
{
    for (uint64_t number = 0; number < RECORDS; number++) {
        uint64_t words[MOST_WORDS];
        for (size_t i = 0; i < MOST_WORDS; i++) words[i] = number;
        size_t size = number % MOST_WORDS * sizeof *words;
        while (!STREAM_WRITE(stream, RECORD_CODE, STREAM_PART(number), {words, size})) sched_yield();
    }
    _exit(0);
}

static void records_cross_between_processes_whole_and_in_order(void **state)
{
    (void)state;
    void *memory = mmap(NULL, SHARED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct stream *stream = stream_create_in(memory, SHARED_SIZE);
    pid_t writer = fork();
    if (!writer) write_numbered_records(stream);
    for (uint64_t number = 0; number < RECORDS; number++) {
        const struct record *record;
        while (!(record = stream_peek(stream))) sched_yield();
        assert_int_equal(record->size, (1 + number % MOST_WORDS) * sizeof number);
        assert_int_equal(record->body[0], number);
        assert_int_equal(record->body[number % MOST_WORDS], number);
        stream_consume(stream, record);
    }
    assert_int_equal(waitpid(writer, NULL, 0), writer);
    assert_null(stream_peek(stream));
    stream_destroy(stream);
    munmap(memory, SHARED_SIZE);
}

static void a_full_stream_refuses_until_it_is_emptied(void **state)
{
    (void)state;
    struct stream *stream = stream_create(64);
    char bytes[33] = "";
    assert_true(STREAM_WRITE(stream, RECORD_NAME, STREAM_PART(bytes)));
    assert_false(stream_has_room(stream));
    assert_false(STREAM_WRITE(stream, RECORD_NAME, STREAM_PART(bytes)));
    stream_consume(stream, stream_peek(stream));
    assert_true(stream_has_room(stream));
    assert_true(STREAM_WRITE(stream, RECORD_NAME, STREAM_PART(bytes)));
    stream_destroy(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_cross_between_processes_whole_and_in_order),
                                       cmocka_unit_test(a_full_stream_refuses_until_it_is_emptied)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
