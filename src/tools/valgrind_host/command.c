#include "tools/valgrind_host/command.h"

#include <errno.h>
#include <string.h>

#include "platform/launch.h"
#include "platform/self.h"
#include "pyprof/registers.h"
#include "pyprof/tool.h"
#include "session/exit_status.h"
#include "util/alloc.h"

#define TOOL_SUFFIX "-" VALGRIND_PLATFORM
#define TOOL_FILE "pyprof-valgrind" TOOL_SUFFIX
/* Valgrind looks for a tool in its own folder, so the tool's name is a path from there through the root. */
#define TO_ROOT "../../../../../../../../../../../../../../../.."

static char *find_launcher(void)
{
    /* A wheel brings its own Valgrind files, which match the Valgrind core that is linked into the tool. */
    AUTO_FREE char *bundled = self_companion("valgrind-core");
    if (bundled && setenv("VALGRIND_LIB", bundled, true) == 0) return alloc_printf("%s/valgrind", bundled);
    /* Debian's `valgrind` is a script around this one, and changes how the program finds libraries and allocates. */
    char *launcher = launch_find_program("valgrind.bin");
    return launcher ? launcher : launch_find_program("valgrind");
}

static bool add_valgrind(command_line *line, struct error *error)
{
    if (!CPU_HAS_VALGRIND_TOOL)
        return error_set(error, "pyprof has no Valgrind tool for " CPU_NAME "; use record or calls");
    AUTO_FREE char *tool = self_companion(TOOL_FILE);
    if (!tool)
        return error_set(error, "this pyprof lacks its Valgrind tool; install the package valgrind, and build pyprof "
                                "again with -Dvalgrind=enabled");
    char *valgrind = find_launcher();
    if (!valgrind) return error_set(error, "Valgrind is not on the PATH; install the package valgrind");
    VEC_PUSH(line, valgrind);
    VEC_PUSH(line, alloc_printf("--tool=" TO_ROOT "%.*s", (int)(strlen(tool) - strlen(TOOL_SUFFIX)), tool));
    return true;
}

static void add_all(command_line *line, const char *const *words)
{
    while (words && *words) VEC_PUSH(line, alloc_string(*words++));
}

static void add_options(command_line *line, const struct emulation_options *options, const char *socket_name)
{
    static const char *const usual[] = {
        "--command-line-only=yes", "--quiet", "--vgdb=no", "--trace-children=yes", "--fair-sched=try",
        "--max-threads=4096",      NULL};
    add_all(line, usual);
    const char *log = getenv("PYPROF_VALGRIND_LOG");
    VEC_PUSH(line, alloc_printf("--log-file=%s", log && *log ? log : "/dev/null"));
    VEC_PUSH(line, alloc_printf(TOOL_OPTION_SOCKET "%s", socket_name));
    VEC_PUSH(line, alloc_printf(TOOL_OPTION_MODE "%s", options->mode));
    if (options->lines) VEC_PUSH(line, alloc_string(TOOL_OPTION_LINES));
    if (options->whole_process) VEC_PUSH(line, alloc_string(TOOL_OPTION_WHOLE_PROCESS));
    if (options->only) VEC_PUSH(line, alloc_string(TOOL_OPTION_ONLY));
    add_all(line, options->tool_arguments);
    VEC_PUSH(line, alloc_string("--"));
}

int command_build(command_line *line, const struct emulation_options *options, const char *socket_name,
                  struct error *error)
{
    if (!add_valgrind(line, error)) return STATUS_FAILED;
    AUTO_FREE char *program = launch_find_program(options->command[0]);
    if (!program) return launch_explain(options->command[0], errno, error);
    add_options(line, options, socket_name);
    add_all(line, (const char *const *)options->command);
    VEC_PUSH(line, NULL);
    return 0;
}

void command_deinit(command_line *line)
{
    VEC_EACH (word, line) free(*word);
    VEC_FREE(line);
}

bool command_fix_hash_seed(void)
{
    const char *chosen = getenv("PYTHONHASHSEED");
    return (!chosen || !*chosen || strcmp(chosen, "0") == 0) && setenv("PYTHONHASHSEED", "0", true) == 0;
}
