#include "lib/config/ownership.h"

#include "lib/base/file.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_LINKS = 40, UNMAPPED_USER = 65534 };

/* In a rootless container the host's root shows as nobody, and so do all of its other users. To
 * refuse them would be to refuse / itself. */
static bool is_unmapped(struct arena *arena, uid_t user) {
    struct bytes map;
    return user == UNMAPPED_USER && file_read(arena, "/proc/self/uid_map", &map) == 0 &&
           !strstr((const char *)map.data, "4294967295");
}

static bool is_trusted_user(struct arena *arena, uid_t user) {
    return user == 0 || user == geteuid() || is_unmapped(arena, user);
}

/* Many systems give each user a group of their own, and with it a umask of 002. */
static bool is_our_own_group(gid_t id) {
    char user_text[4096], group_text[4096];
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    getpwuid_r(geteuid(), &user, user_text, sizeof user_text, &found_user);
    getgrgid_r(id, &group, group_text, sizeof group_text, &found_group);
    if (!found_user || !found_group || user.pw_gid != id ||
        !text_equal(user.pw_name, group.gr_name))
        return false;
    for (char **member = group.gr_mem; *member; member++)
        if (!text_equal(*member, user.pw_name))
            return false;
    return true;
}

static bool is_safe_folder(struct arena *arena, const char *path) {
    struct stat status;
    if (stat(path, &status) < 0 || !is_trusted_user(arena, status.st_uid))
        return false;
    /* In a sticky folder, only an entry's owner and the folder's can rename it. */
    if (status.st_mode & S_ISVTX || !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return true;
    /* With an access list, the group's bits stand for all who are on it. */
    return !(status.st_mode & S_IWOTH) && (status.st_gid == 0 || is_our_own_group(status.st_gid)) &&
           getxattr(path, "system.posix_acl_access", NULL, 0) < 0;
}

static const char *find_exposed(struct arena *arena, const char *path) {
    const char *folder = "/";
    for (int links = 0; links <= MOST_LINKS && *(path += strspn(path, "/"));) {
        const char *name = text_copy(arena, path, strcspn(path, "/"));
        path += strlen(name);
        if (text_equal(name, ".") || text_equal(name, "..")) {
            folder = name[1] ? path_dirname(arena, folder) : folder;
            continue;
        }
        const char *next = text_format(arena, "%s/%s", folder[1] ? folder : "", name);
        struct stat status;
        if (!is_safe_folder(arena, folder))
            return folder;
        if (lstat(next, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)))
            break;
        if (S_ISDIR(status.st_mode)) {
            folder = next;
            continue;
        }
        char target[PATH_MAX];
        ssize_t size = readlink(next, target, sizeof target);
        if (size <= 0 || !is_trusted_user(arena, status.st_uid))
            return next;
        path = text_format(arena, "%.*s%s", (int)size, target, path);
        folder = *target == '/' ? "/" : folder;
        links++;
    }
    return NULL;
}

const char *ownership_fault_above(struct arena *arena, const char *path) {
    const char *exposed = find_exposed(arena, path_absolute(arena, path));
    return exposed
               ? text_format(arena, "another user owns or can write to %s, and so could replace %s",
                             exposed, path)
               : NULL;
}
