#include "cli/commands.h"

int command_dump(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return STATUS_FAILED;
}
