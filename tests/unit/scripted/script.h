/*
 * What a thread does on the scripted platform: a list of steps. Only RUN, QUEUE, SLEEP and WAIT take time. After its
 * last step a thread ends, and a main thread ends its process.
 */
#pragma once

#include "platform/clock.h"
#include "platform/ids.h"

#define FOREVER (1000 * SECOND)

enum step_kind {
    STEP_END,
    STEP_RUN,
    STEP_QUEUE,
    STEP_SLEEP,
    STEP_WAIT,
    STEP_REPEAT,
    STEP_THREAD,
    STEP_FORK,
    STEP_VFORK,
    STEP_EXEC,
    STEP_NEW_SESSION,
    STEP_TITLE,
    STEP_PYTHON_NAME,
    STEP_SYSTEM_NAME,
    STEP_EXIT_THREAD,
    STEP_EXIT,
};

struct step {
    enum step_kind kind;
    const char *text;
    int64_t number;
    const struct step *script;
};

#define SCRIPT(...) ((const struct step[]){__VA_ARGS__, {.kind = STEP_END}})
#define STEP(kind, text, number, script) ((struct step){STEP_##kind, text, number, script})

/* Meanwhile the thread's stack is that one function. There is no scheduler: only QUEUE waits for a CPU. */
#define RUN(function, duration) STEP(RUN, function, duration, NULL)
#define QUEUE(function, duration) STEP(QUEUE, function, duration, NULL)
#define SLEEP(function, duration) STEP(SLEEP, function, duration, NULL)
/* Sleeps until all children have ended, and reaps them. Put a RUN after it, since real reaping takes CPU time. */
#define WAIT STEP(WAIT, "wait", 0, NULL)
/* Goes back to the first step, so that the steps up to here run `times` times. A script may have one. */
#define REPEAT(times) STEP(REPEAT, NULL, times, NULL)

/* With ANY_ID the new thread or process gets the number after the highest so far. */
#define ANY_ID 0
#define THREAD(id, ...) STEP(THREAD, NULL, id, SCRIPT(__VA_ARGS__))
#define FORK(id, ...) STEP(FORK, NULL, id, SCRIPT(__VA_ARGS__))
/* The child is in its parent's memory until it calls exec. */
#define VFORK(id, ...) STEP(VFORK, NULL, id, SCRIPT(__VA_ARGS__))
/* The program "python" has an interpreter, and "old-python" has one that cannot be read. */
#define EXEC(program) STEP(EXEC, program, 0, NULL)
#define NEW_SESSION STEP(NEW_SESSION, NULL, 0, NULL)
#define TITLE(text) STEP(TITLE, text, 0, NULL)
/* The thread's name in the threading module, and in the system. NULL removes it. */
#define PYTHON_NAME(text) STEP(PYTHON_NAME, text, 0, NULL)
#define SYSTEM_NAME(text) STEP(SYSTEM_NAME, text, 0, NULL)
/* Ends a main thread, but not its process. */
#define EXIT_THREAD STEP(EXIT_THREAD, NULL, 0, NULL)
#define EXIT(status) STEP(EXIT, NULL, status, NULL)
