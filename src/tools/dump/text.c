#include "tools/dump/dump.h"
#include "util/alloc.h"

struct printer {
    const struct dump *dump;
    struct label_style style;
    FILE *out;
};

static void print_locals(const struct dump_frame *frame, bool arguments, FILE *out)
{
    bool first = true;
    VEC_EACH (local, &frame->locals) {
        if (local->is_argument != arguments) continue;
        if (EXCHANGE(first, false)) fprintf(out, "        %s:\n", arguments ? "Arguments" : "Locals");
        fprintf(out, "            %s: %s\n", local->name, local->repr);
    }
}

static void print_stack(const struct printer *printer, const dump_stack *stack)
{
    VEC_EACH (frame, stack) {
        AUTO_FREE char *label = label_frame(&printer->dump->profile.frames.items[frame->id], printer->style);
        fprintf(printer->out, "    %s\n", label);
        print_locals(frame, true, printer->out);
        print_locals(frame, false, printer->out);
    }
}

static const char *status_of(const struct dump *dump, const struct dump_thread *thread)
{
    if (dump->core) return thread->owns_gil ? " (gil)" : "";
    if (!thread->active) return " (idle)";
    return thread->owns_gil ? " (active+gil)" : " (active)";
}

static void print_thread(const struct printer *printer, const struct dump_thread *thread)
{
    FILE *out = printer->out;
    fprintf(out, "Thread %d%s", thread->tid, status_of(printer->dump, thread));
    if (*thread->name) fprintf(out, ": \"%s\"", thread->name);
    fputc('\n', out);
    if (printer->dump->signal && printer->dump->signalled == thread->tid)
        fprintf(out, "    [signal %d]\n", printer->dump->signal);
    /* py-spy's status cannot say that a thread waits while it holds the GIL, the usual cause of a stuck process. */
    if (thread->wait) fprintf(out, "    %s%s\n", thread->wait, thread->owns_gil ? " [holds gil]" : "");
    print_stack(printer, &thread->stack);
    VEC_EACH (task, &thread->tasks) {
        fprintf(out, "Task \"%s\" (thread %d)\n", task->name, thread->tid);
        print_stack(printer, &task->stack);
    }
}

static void print_process(const struct printer *printer, const struct dump_process *process)
{
    FILE *out = printer->out;
    fprintf(out, "Process %d: %s\nPython v%s", process->pid, process->command, process->version_name);
    if (*process->executable) fprintf(out, " (%s)", process->executable);
    if (process->parent) fprintf(out, "\nParent Process %d: %s", process->parent, process->parent_command);
    fputs("\n\n", out);
    VEC_EACH (thread, &process->threads) print_thread(printer, thread);
}

void dump_print_text(const struct dump *dump, struct label_style style, int width, FILE *out)
{
    if (dump->core) fprintf(out, "Signal %d: %s\n", dump->signal, dump->core);
    VEC_EACH (process, &dump->processes) {
        if (process != dump->processes.items) {
            fputc('\n', out);
            for (int column = 0; column < width; column++) fputc('-', out);
            fputc('\n', out);
        }
        print_process(&(struct printer){dump, style, out}, process);
    }
}
