#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/completion/completion.h"
#include "platform/self.h"
#include "tools/dump/dump.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/text.h"

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"record", "sample stacks, and write a flame graph or another format", command_record},
    {"top", "show live which functions take the time", command_top},
    {"dump", "show every thread's stack, now or in a core file", command_dump},
    {"calls", "count every call, with its CPU and wall time; puts code into the target", command_calls},
    {"doctor", "check what works here, what does not, and how to fix it", command_doctor},
    {"heap", "record allocations, and find leaks and the peak; puts code into the target", command_heap},
    {"report", "read a stored profile, and print it or write it in any format", command_report},
    {"diff", "show which functions got slower or faster", command_diff},
    {"merge", "join many profiles into one recording", command_merge},
    {"count", "count each function's instructions, the same in every run", command_count},
    {"memtrace", "record every load and store, for a study of caches", command_memtrace},
};

static void print_help(FILE *out)
{
    fputs("pyprof: a profiler for Python programs and the native code that they call\n\n"
          "Usage: pyprof COMMAND [OPTION]...\n\nCommands:\n",
          out);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\nOptions:\n"
          "  -h, --help     show this help; after a command, that command's\n"
          "  -V, --version  show the version\n\n"
          "Examples:\n"
          "  pyprof record -- python script.py\n"
          "  pyprof record -p 1234 -d 10 -o profile.svg\n",
          out);
}

/* Any prefix will do. Where several commands share it, the first listed wins, so a new command breaks no script. */
static const struct command *find_command(const char *word)
{
    for (size_t i = 0; *word && i < ARRAY_LENGTH(commands); i++)
        if (text_starts_with(commands[i].name, word)) return &commands[i];
    return NULL;
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static void offer_commands(void)
{
    completion_begin_words();
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) completion_offer(commands[i].name, commands[i].summary);
}

/* `argv` begins with COMPLETION_OPTION. Only a command knows its own options, so it gets that as its first. */
static int complete(int argc, char **argv)
{
    const struct command *command = argc > 2 ? find_command(argv[1]) : NULL;
    if (command) {
        argv[0] = EXCHANGE(argv[1], argv[0]);
        return command->run(argc, argv);
    }
    if (argc == 2 && *argv[1] == '-') {
        completion_begin_words();
        completion_offer("--help", flags_help.help);
        completion_offer("--version", "show the version");
    } else if (argc == 2 || (argc == 3 && strcmp(argv[1], "help") == 0)) {
        offer_commands();
    }
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    self_occupy_standard_streams();
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], SAMPLER_ARGUMENT) == 0) sampler_main(argv, NULL);
    if (strcmp(argv[1], dump_job.argument) == 0) sampler_main(argv, &dump_job);
    if (is_either(argv[1], "-V", "--version")) return puts("pyprof " PYPROF_VERSION) < 0;
    if (strcmp(argv[1], COMPLETION_OPTION) == 0) return complete(argc - 1, argv + 1);
    if (strcmp(argv[1], "completions") == 0) return command_completions(argc - 1, argv + 1);
    bool help = is_either(argv[1], "-h", "--help") || strcmp(argv[1], "help") == 0;
    const struct command *command = find_command(help && argc > 2 ? argv[2] : argv[1]);
    if (command) return help ? command->run(2, (char *[]){argv[2], "--help", NULL}) : command->run(argc - 1, argv + 1);
    if (help) {
        print_help(stdout);
        return STATUS_OK;
    }
    message_error("'%s' is not a command; see `pyprof --help`", argv[1]);
    return STATUS_USAGE;
}
