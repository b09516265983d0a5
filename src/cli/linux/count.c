#include "cli/commands.h"
#include "cli/output_options.h"
#include "cli/target_options.h"
#include "tools/count/run.h"

int command_count(int argc, char **argv)
{
    struct flag_set set = {
        "count",
        "Usage: pyprof count [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Counts the instructions, memory accesses and calls of each Python function, and of the native functions\n"
        "beneath it. The command runs on an emulated CPU, many times slower, and the counts do not depend on load.\n",
        OPERANDS_COMMAND, .weights = COUNTS_WEIGHTS};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    CLEANUP(output_set_deinit) struct output_set outputs = {0};
    bool lines = false;
    const struct flag table[] = {{0, "lines", NULL, "split each Python function's cost by line", .enables = &lines}};
    FLAGS_ADD(&set, table, NULL);
    target_options_add(&set, &target, "--no-native --native-all --subprocesses --only --whole-process");
    flags_find(&set, "--no-native")->help = "charge native functions to the Python function that calls them";
    flags_find(&set, "--native-all")->help = "show all native functions, the interpreter's internals too";
    output_options_add(&set, &outputs, NULL);
    if (!command_parse(&set, argc, argv) || !target_options_check(&set, &target)) return command_not_run(&set);
    outputs.export.processes = target.subprocesses;
    outputs.invocation = (struct invocation){argv, set.operands};
    AUTO_FREE char *stem = output_name_default_stem(0, set.operands);
    if (!output_set_apply_defaults(&outputs, stem, "callgrind", COUNTS_WEIGHTS, &set.error))
        return command_not_run(&set);
    struct emulation_options options = {set.operands,
                                        "count",
                                        .only = target.only,
                                        .whole_process = target.whole_process,
                                        .lines = lines || outputs.export.rows == ROWS_LINES,
                                        .native = target.native};
    return count_run(&options, &outputs);
}
