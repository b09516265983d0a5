#include "platform/file_user.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"

enum {
    MOST_ACL_ENTRIES = 256
};

/* What follows the label in the text of /proc/PID/status, or "". */
static const char *status_field(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : "";
}

/* The line lists the real, effective, saved and file system ids. The last decides access to files. */
static unsigned file_system_id(const char *ids)
{
    unsigned long id = (uid_t)-1;
    for (char *end; *ids == '\t'; ids = end) {
        id = strtoul(ids, &end, 10);
        if (end == ids) return (uid_t)-1;
    }
    return (unsigned)id;
}

static void read_groups(struct file_user *user, const char *list)
{
    for (char *end; user->group_count < FILE_USER_MOST_GROUPS; list = end) {
        unsigned long group = strtoul(list, &end, 10); /* the next line starts with a letter */
        if (end == list) break;
        user->groups[user->group_count++] = (gid_t)group;
    }
}

/* Whether a capability lets the process read any file. One in another user namespace does not reach our files. */
static bool overrides_modes(pid_t pid, const char *status)
{
    uint64_t capabilities = strtoull(status_field(status, "\nCapEff:"), NULL, 16);
    if (!(capabilities & (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH)))) return false;
    AUTO_FREE char *theirs = proc_link(pid, "ns/user");
    AUTO_FREE char *ours = proc_link(getpid(), "ns/user");
    return !ours || (theirs && strcmp(theirs, ours) == 0);
}

bool file_user_read(struct file_user *user, pid_t pid)
{
    AUTO_FREE char *status = proc_read(pid, "status", NULL);
    if (!status) return false;
    *user = (struct file_user){.uid = file_system_id(status_field(status, "\nUid:")),
                               .group_count = 1,
                               .groups = {file_system_id(status_field(status, "\nGid:"))}};
    read_groups(user, status_field(status, "\nGroups:"));
    user->needs_no_check = (user->uid && user->uid == geteuid()) || overrides_modes(pid, status);
    return true;
}

struct file_user file_user_unknown(void)
{
    return (struct file_user){.needs_no_check = geteuid() != 0, .uid = (uid_t)-1};
}

static bool is_member(const struct file_user *user, gid_t group)
{
    for (size_t i = 0; i < user->group_count; i++)
        if (user->groups[i] == group) return true;
    return false;
}

/* As in acl(5), for a user who does not own the file. The mode's group bits are the list's mask. */
static unsigned granted_by_list(const struct file_user *user, const struct stat *file,
                                const struct posix_acl_xattr_entry *entries, size_t count)
{
    unsigned mask = (file->st_mode & S_IRWXG) >> 3, by_groups = 0;
    bool has_group = false;
    for (const struct posix_acl_xattr_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->e_tag == ACL_USER && entry->e_id == user->uid) return entry->e_perm & mask;
        if ((entry->e_tag == ACL_GROUP && is_member(user, entry->e_id)) ||
            (entry->e_tag == ACL_GROUP_OBJ && is_member(user, file->st_gid))) {
            has_group = true;
            by_groups |= entry->e_perm;
        }
    }
    return has_group ? by_groups & mask : file->st_mode & S_IRWXO;
}

static unsigned granted(const struct file_user *user, int handle)
{
    struct stat file;
    if (fstat(handle, &file) != 0) return 0;
    if (file.st_uid == user->uid) return (file.st_mode & S_IRWXU) >> 6;
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[MOST_ACL_ENTRIES];
    } list;
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", handle);
    ssize_t size = getxattr(path, "system.posix_acl_access", &list, sizeof list);
    if (size > (ssize_t)sizeof list.header)
        return granted_by_list(user, &file, list.entries, ((size_t)size - sizeof list.header) / sizeof *list.entries);
    if (size < 0 && errno == ERANGE) return 0;
    return is_member(user, file.st_gid) ? (file.st_mode & S_IRWXG) >> 3 : file.st_mode & S_IRWXO;
}

bool file_user_may_access(const struct file_user *user, file_handle file, bool enters)
{
    return user->needs_no_check || granted(user, file) & (enters ? X_OK : R_OK);
}
