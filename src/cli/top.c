#include "cli/commands.h"

int command_top(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return STATUS_FAILED;
}
