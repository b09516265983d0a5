#include "sampler/bpf/requirements.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "sampler/bpf/clocks.h"
#include "util/alloc.h"

#define OR_PTRACE ", or use --engine ptrace"

/* Debian, Ubuntu and Android add this level, at which perf events are for CAP_SYS_ADMIN alone. */
enum {
    PARANOID_ADMIN_ONLY = 3
};

static bool is_in_nested_user_namespace(void)
{
    static const ino_t first_namespace = 0xeffffffd; /* PROC_USER_INIT_INO */
    struct stat namespace;
    return stat("/proc/self/ns/user", &namespace) == 0 && namespace.st_ino != first_namespace;
}

/* NULL if none is missing. */
static const char *name_missing_capabilities(void)
{
    if (proc_has_capability(CAP_SYS_ADMIN)) return NULL;
    bool has_perfmon = proc_has_capability(CAP_PERFMON);
    if (proc_has_capability(CAP_BPF)) return has_perfmon ? NULL : "the capability CAP_PERFMON";
    return has_perfmon ? "the capability CAP_BPF" : "the capabilities CAP_BPF and CAP_PERFMON";
}

/* Always returns false. */
static bool explain_refusal(const char *call, bool lacks_clock, struct error *error)
{
    if (is_in_nested_user_namespace())
        return error_set(error, "bpf needs privileges that no user namespace gives; run pyprof on the host" OR_PTRACE);
    const char *missing = name_missing_capabilities();
    const char *advice = geteuid() ? "run pyprof with sudo" : "in a container, use --cap-add";
    long level = proc_read_setting("/proc/sys/kernel/perf_event_paranoid");
    bool is_admin_only = lacks_clock && level >= PARANOID_ADMIN_ONLY && !proc_has_capability(CAP_SYS_ADMIN);
    if (is_admin_only && missing)
        return error_set(error,
                         "bpf needs CAP_SYS_ADMIN while kernel.perf_event_paranoid is %ld, and at 2 %s; %s" OR_PTRACE,
                         level, missing, advice);
    if (is_admin_only)
        return error_set(error,
                         "bpf needs CAP_SYS_ADMIN while kernel.perf_event_paranoid is %ld; run "
                         "`sudo sysctl kernel.perf_event_paranoid=2` on the host" OR_PTRACE,
                         level);
    if (missing) return error_set(error, "bpf needs %s; %s" OR_PTRACE, missing, advice);
    return error_set(error,
                     "bpf needs the system call %s, which a seccomp filter or a security module refuses; run "
                     "pyprof outside it" OR_PTRACE,
                     call);
}

static bool check_permissions(struct error *error)
{
    AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, NULL, sizeof(int), sizeof(int), 1, NULL);
    if (map < 0 && errno == ENOSYS) return error_set(error, "this kernel has no BPF; use --engine ptrace");
    bool has_clock = clocks_probe();
    if (!has_clock && errno != EACCES && errno != EPERM)
        return error_set(error, "this kernel has no perf clock (%m); use --engine ptrace");
    if (map >= 0 && has_clock) return true;
    return explain_refusal(has_clock ? "bpf" : "perf_event_open", !has_clock, error);
}

static bool check_helpers(struct error *error)
{
    static const struct {
        enum bpf_func_id helper;
        const char *name, *since;
    } features[] = {
        /* Newest first, so that the error names a kernel that has them all. */
        {BPF_FUNC_ringbuf_reserve_dynptr, "bpf_ringbuf_reserve_dynptr", "5.19"},
        {BPF_FUNC_loop, "bpf_loop", "5.17"},
        {BPF_FUNC_task_pt_regs, "bpf_task_pt_regs", "5.15"},
    };
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_set(error, "bpf needs /sys/kernel/btf/vmlinux (CONFIG_DEBUG_INFO_BTF); use --engine ptrace");
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
        if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, features[i].helper, NULL) != 1)
            return error_set(error, "bpf needs the helper %s, from Linux %s on; use --engine ptrace", features[i].name,
                             features[i].since);
    return true;
}

/*
 * Lockdown withdraws this helper. libbpf's probe goes by the verifier's wording, which has changed, and the file that
 * shows the mode is missing in containers.
 */
static bool check_kernel_reads(struct error *error)
{
    static const struct bpf_insn read_nothing[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3, .imm = 0},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
        {.code = BPF_JMP | BPF_EXIT},
    };
    AUTO_CLOSE int program =
        bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", read_nothing, ARRAY_LENGTH(read_nothing), NULL);
    if (program >= 0) return true;
    if (errno == EPERM || errno == EACCES) return explain_refusal("bpf", false, error);
    if (errno != EINVAL) return error_set(error, "cannot load a BPF program: %m; use --engine ptrace");
    return error_set(error, "bpf needs to read the kernel's memory, which lockdown=confidentiality forbids even to "
                            "root; boot with lockdown=integrity" OR_PTRACE);
}

bool requirements_check(struct error *error)
{
    libbpf_set_print(getenv("PYPROF_BPF_LOG") ? libbpf_set_print(NULL) : NULL);
    return check_permissions(error) && check_helpers(error) && check_kernel_reads(error);
}
