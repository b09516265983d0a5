#include <string.h>

#include "fixture.h"

static void assert_holds(const char *format, const struct profile *profile, struct export_options options,
                         const char *part)
{
    AUTO_FREE char *text = fixture_write(format, profile, options);
    if (!strstr(text, part)) fail_msg("%s\nis not in\n%s", part, text);
}

static void add(struct profile *profile, struct profile_entry entry)
{
    profile_add_sample(profile, TIME_NONE, &entry);
}

/* main calls fib, which calls itself, and leaf, which fib calls too. */
static struct profile counted_calls(void)
{
    struct profile profile = fixture_empty();
    profile.weights = WEIGHT_BIT(WEIGHT_CALLS) | WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_WALL);
    uint32_t main = fixture_call(&profile, STACK_EMPTY, "main", 2), fib = fixture_call(&profile, main, "fib", 5);
    uint32_t inner = fixture_call(&profile, fib, "fib", 5);
    const struct {
        uint32_t stack;
        uint64_t calls, time;
    } rows[] = {{main, 1, 100},
                {fib, 2, 200},
                {inner, 1500, 300},
                {fixture_call(&profile, inner, "leaf", 8), 7, 300},
                {fixture_call(&profile, main, "leaf", 8), 1, 100}};
    for (size_t row = 0; row < ARRAY_LENGTH(rows); row++)
        add(&profile,
            (struct profile_entry){
                0,
                rows[row].stack,
                {[WEIGHT_CALLS] = rows[row].calls, [WEIGHT_CPU] = rows[row].time, [WEIGHT_WALL] = rows[row].time + 1}});
    return profile;
}

static void counted_calls_show_with_their_neighbours(void **state)
{
    (void)state;
    AUTO_PROFILE profile = counted_calls();
    assert_holds("text", &profile, (struct export_options){.limit = 1},
                 "Functions by CPU time\n"
                 "    Self      %   Total      %  Self wall  Total wall    Calls  Function\n"
                 "  500 ns  50.0%  800 ns  80.0%     502 ns      803 ns  1,502/2  fib (app.py:1)\n"
                 "  2 more, with 50.0% of the self weight; --limit shows them\n"
                 "\n"
                 "Callers and callees by CPU time\n"
                 "  Calls   Total      %  Function\n"
                 "  1,502  800 ns  80.0%  fib (app.py:1)\n"
                 "      2  800 ns  80.0%    called by main (app.py:1)\n"
                 "  1,500                   called by fib (app.py:1)\n"
                 "      7  300 ns  30.0%    calls leaf (app.py:1)\n"
                 "  1,500                   calls fib (app.py:1)\n");
    assert_holds("csv", &profile, (struct export_options){.limit = 1},
                 "name,kind,file,library,first_line,self_cpu,total_cpu,self_wall,total_wall,calls,primitive_calls\r\n"
                 "\"fib\",\"python\",\"/src/app.py\",\"\",1,500,800,502,803,1502,2\r\n");
    assert_holds("callgrind", &profile, (struct export_options){0},
                 "fn=(1)\n"
                 "cfn=(2)\n"
                 "calls=1 1\n"
                 "2 100 101 1\n"
                 "cfn=(3)\n"
                 "calls=2 1\n"
                 "2 800 803 1509\n"
                 "\n"
                 "ob=(1)\n"
                 "fl=(1)\n"
                 "fn=(3)\n"
                 "cfn=(2)\n"
                 "calls=7 1\n"
                 "5 300 301 7\n"
                 "cfn=(3)\n"
                 "calls=1500 1\n"
                 "5 0 0 0\n");
}

static void the_tree_and_the_callers_put_the_heaviest_first(void **state)
{
    (void)state;
    AUTO_PROFILE profile = counted_calls();
    assert_holds("text", &profile, (struct export_options){.rows = ROWS_TREE, .limit = 4},
                 "Call tree by CPU time\n"
                 "    Total       %    Self  Function\n"
                 "  1.00 µs  100.0%  100 ns  main (app.py:1)\n"
                 "   800 ns   80.0%  200 ns    fib (app.py:1)\n"
                 "   600 ns   60.0%  300 ns      fib (app.py:1)\n"
                 "   300 ns   30.0%  300 ns        leaf (app.py:1)\n"
                 "  1 more; --limit shows them\n");
    assert_holds("text", &profile, (struct export_options){.callers = true},
                 "Callers by CPU time\n"
                 "    Self      %  Function, and the lines that call it\n"
                 "  500 ns  50.0%  fib (app.py:1)\n"
                 "  300 ns  30.0%  ← fib (app.py:5)\n"
                 "  300 ns  30.0%    ← main (app.py:2)\n"
                 "  200 ns  20.0%  ← main (app.py:2)\n"
                 "\n"
                 "  400 ns  40.0%  leaf (app.py:1)\n"
                 "  300 ns  30.0%  ← fib (app.py:5)\n"
                 "  300 ns  30.0%    ← fib (app.py:5)\n"
                 "  300 ns  30.0%      ← main (app.py:2)\n"
                 "  100 ns  10.0%  ← main (app.py:2)\n"
                 "\n"
                 "  100 ns  10.0%  main (app.py:1)\n");
    assert_holds("raw", &profile, (struct export_options){.callers = true, .threads = true, .weight = WEIGHT_CALLS},
                 "thread (10): main;leaf (app.py:8);fib (app.py:5);fib (app.py:5);main (app.py:2) 7\n");
}

static void bytes_show_as_bytes(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    profile.weights = WEIGHT_BIT(WEIGHT_ALLOCATED) | WEIGHT_BIT(WEIGHT_ALLOCATIONS) | WEIGHT_BIT(WEIGHT_PEAK);
    profile.cost = WEIGHT_ALLOCATED;
    add(&profile,
        (struct profile_entry){0,
                               fixture_call(&profile, STACK_EMPTY, "计算", 2),
                               {[WEIGHT_ALLOCATED] = 8000000, [WEIGHT_ALLOCATIONS] = 1000, [WEIGHT_PEAK] = 80000}});
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "idle", 2), 1);
    profile_add_source(&profile, &(struct source_line){"/src/app.py", 2, "    grow()"});
    assert_holds("text", &profile, (struct export_options){.rows = ROWS_LINES},
                 "Total: 8.0 MB allocated memory, 1,000 allocations, 80.0 kB memory at the peak\n"
                 "\n"
                 "Lines by allocated memory\n"
                 "    Self       %   Total       %  Allocations  At peak  Line\n"
                 "  8.0 MB  100.0%  8.0 MB  100.0%        1,000  80.0 kB  计算 (app.py:2)\n"
                 "                                                            grow()\n");
    assert_holds("flamegraph", &profile, (struct export_options){.weight = WEIGHT_PEAK},
                 ">80.0 kB of memory at the peak</text>");
    assert_holds("speedscope", &profile, (struct export_options){0},
                 "\"unit\":\"bytes\",\"startValue\":0,\"endValue\":8000000,\"samples\":[[0]],\"weights\":[8000000]");
}

static uint32_t call_native(struct profile *profile, uint32_t parent, const char *name, int32_t line)
{
    struct frame frame = {name, line ? "/src/k.f90" : "", "k.f90", line ? "/k.so" : "/libmpi.so",
                          line, .kind = FRAME_NATIVE};
    return profile_stack(profile, parent, profile_frame(profile, &frame));
}

static void native_lines_lie_under_their_python_caller(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t wrapper = call_native(&profile, fixture_call(&profile, STACK_EMPTY, "run", 2), "wrapper", 1);
    add(&profile, (struct profile_entry){0,
                                         call_native(&profile, wrapper, "kernel", 7),
                                         {60, 600, [WEIGHT_SCALAR] = 45, [WEIGHT_MEMORY] = 15}});
    add(&profile,
        (struct profile_entry){0, call_native(&profile, wrapper, "kernel", 4), {30, 300, [WEIGHT_VECTOR] = 27}});
    add(&profile, (struct profile_entry){0, call_native(&profile, STACK_EMPTY, "worker", 0), {10, 100}});
    profile_add_source(&profile, &(struct source_line){"/src/k.f90", 7, "  y(i) = y(i - 1)"});
    assert_holds("text", &profile, (struct export_options){0},
                 "Native code by CPU time\n"
                 "    Self      %  Vector  Scalar  Load/store  Python caller, native function, line\n"
                 "  900 ns  90.0%                              run (app.py:2)\n"
                 "  900 ns  90.0%     30%     50%         17%    kernel (k.f90)\n"
                 "  600 ns  60.0%      0%     75%         25%      k.f90:7  y(i) = y(i - 1)\n"
                 "  300 ns  30.0%     90%      0%          0%      k.f90:4\n"
                 "  100 ns  10.0%                              [no Python caller]\n"
                 "  100 ns  10.0%                                worker (libmpi.so)\n");
}

static void ranks_show_their_spread_and_their_time_in_mpi(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t main = fixture_call(&profile, STACK_EMPTY, "main", 2);
    uint32_t waiting = call_native(&profile, call_native(&profile, main, "PMPI_Barrier", 0), "progress", 0);
    for (int32_t rank = 0; rank < 4; rank++) {
        uint32_t thread = profile_add_thread(&profile, profile_add_process(&profile, 20, PROCESS_NONE, ""), 20, "");
        VEC_LAST(&profile.processes).rank = rank;
        fixture_sample(&profile, thread, fixture_call(&profile, main, "work", 5), 10 + 10 * (uint64_t)rank);
        fixture_sample(&profile, thread, waiting, 30 - 10 * (uint64_t)rank);
    }
    assert_holds("text", &profile, (struct export_options){0},
                 "Total CPU time across 4 ranks\n"
                 "   Minimum      Mean   Maximum  At rank  Max/mean  Function\n"
                 "  40.00 ms  40.00 ms  40.00 ms        0      1.00  main (app.py:1)\n"
                 "  10.00 ms  25.00 ms  40.00 ms        3      1.60  work (app.py:1)\n"
                 "       0 s  15.00 ms  30.00 ms        0      2.00  PMPI_Barrier (libmpi.so)\n"
                 "\n"
                 "MPI by CPU time\n"
                 "  Rank      Total    In MPI      %\n"
                 "     0   40.00 ms  30.00 ms  75.0%\n"
                 "     1   40.00 ms  20.00 ms  50.0%\n"
                 "     2   40.00 ms  10.00 ms  25.0%\n"
                 "     3   40.00 ms       0 s   0.0%\n"
                 "   all  160.00 ms  60.00 ms  37.5%\n");
    assert_holds("text", &profile, (struct export_options){.limit = 2},
                 "MPI by CPU time\n"
                 "    Rank      Total    In MPI      %\n"
                 "       3   40.00 ms       0 s   0.0%\n"
                 "  2 more\n"
                 "       0   40.00 ms  30.00 ms  75.0%\n"
                 "     all  160.00 ms  60.00 ms  37.5%\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counted_calls_show_with_their_neighbours),
        cmocka_unit_test(the_tree_and_the_callers_put_the_heaviest_first),
        cmocka_unit_test(bytes_show_as_bytes),
        cmocka_unit_test(native_lines_lie_under_their_python_caller),
        cmocka_unit_test(ranks_show_their_spread_and_their_time_in_mpi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
