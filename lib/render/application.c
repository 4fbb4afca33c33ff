#include "render/application.h"

#include "base/text.h"

/* Each list is of words that end with a space. */

static const char platform_libraries[] =
    "libc. libc- ld-linux ld-musl ld64.so ld.so libm. libpthread libdl. librt. libgcc_s libstdc++ "
    "libc++ libunwind libasan libubsan libtsan libclang_rt libstd- libffi libpython libjvm. "
    "libjava. libjli. libnio. libnet. libmono libcoreclr libsystem_ libdyld libobjc dyld [vdso] "
    "linux-vdso linux-gate libruby libphp libperl libuv. libhostfxr. libhostpolicy. ";
/* Executables that only start a runtime's library. A version may follow the name. */
static const char launchers[] = "dotnet perl ruby ";
/* Runtimes that are installed in a folder of their own bring these along. */
static const char bundled_libraries[] =
    "libssl. libcrypto. libz. libzstd. libbrotli libbz2. liblzma. libsqlite3. libicu libcares. "
    "libnghttp2. libabsl_ ";
static const char library_folders[] = "/lib/ /lib32/ /lib64/ /usr/lib/ /usr/lib32/ /usr/lib64/ "
                                      "/System/Library/ ";
/* Anywhere in the path of a module or a source file. */
static const char package_folders[] = "/site-packages/ /dist-packages/ /node_modules/ /gems/ "
                                      "/vendor/ /.cargo/registry/ /pkg/mod/ /usr/include/ ";
static const char platform_folders[] =
    "/include/c++/ /rustc/ /rustlib/ /lib-dynload/ /sysdeps/ "
    "/bits/ /lib/python2. /lib/python3. /lib64/python3. "
    "/lib/ruby/ /share/perl/ /share/perl5/ /perl-base/ /core_perl/ ";
/* For what is linked or inlined into the application. */
static const char platform_prefixes[] =
    "std:: core:: alloc:: panic_abort:: panic_unwind:: __ _IO_ _dl_ _int_ _Unwind_ ";
static const char platform_functions[] =
    "_start start_thread clone clone3 raise gsignal abort kill tgkill pthread_kill malloc calloc "
    "realloc free cfree malloc_printerr malloc_consolidate sysmalloc munmap_chunk unlink_chunk "
    "rust_panic rust_begin_unwind ";
static const char go_packages[] =
    "archive bufio bytes cmp compress container context crypto database debug embed encoding "
    "errors expvar flag fmt go hash html image index internal io iter log maps math mime net os "
    "path plugin reflect regexp runtime slices sort strconv strings sync syscall testing text time "
    "unicode unique weak ";
static const char java_packages[] = "java. javax. jdk. sun. com.sun. kotlin. scala. ";
static const char dotnet_namespaces[] = "System. Microsoft. Mono. Interop ";

enum match { MATCH_WHOLE, MATCH_START, MATCH_ANYWHERE };

static bool is_listed(const char *list, enum match match, struct bytes text)
{
    for (const char *end; (end = strchr(list, ' ')); list = end + 1) {
        size_t length = (size_t)(end - list);
        if (match == MATCH_WHOLE ? length != text.size : length > text.size) {
            continue;
        }
        if (memmem(text.data, match == MATCH_ANYWHERE ? text.size : length, list, length)) {
            return true;
        }
    }
    return false;
}

static bool matches(const char *list, enum match match, const char *text)
{
    return text && is_listed(list, match, bytes_of_string(text));
}

/* Skips a C++ template's return type, and the opening of Rust's `<Type as Trait>::method`. */
static const char *qualified_name(const char *function)
{
    const char *name = function;
    int depth = 0;
    for (const char *next = function; *next && (*next != '(' || depth > 0); next++) {
        depth += (*next == '<') - (*next == '>');
        name = *next == ' ' && depth == 0 ? next + 1 : name;
    }
    return name + strspn(name, "<&");
}

static bool is_go(const struct managed_site *source)
{
    return source->file && source->function &&
           (text_ends_with(source->file, ".go") || text_ends_with(source->file, "_amd64.s") ||
            text_ends_with(source->file, "_arm64.s") ||
            text_starts_with(source->function, "runtime."));
}

/* Any other package's path starts with its module's name. */
static bool is_go_standard_library(const char *function)
{
    size_t length = strcspn(function, "/.");
    bool is_host_name = function[length] == '.' && function[strcspn(function, "/([")] == '/';
    return !is_host_name &&
           is_listed(go_packages, MATCH_WHOLE, (struct bytes){(const uint8_t *)function, length});
}

static bool is_in_package(const struct managed_site *source)
{
    return matches(package_folders, MATCH_ANYWHERE, source->file) ||
           matches(package_folders, MATCH_ANYWHERE, source->module);
}

static bool is_managed_platform(const struct managed_site *source)
{
    if (strcmp(source->kind, "java") == 0) {
        return matches(java_packages, MATCH_START, source->function);
    }
    if (strcmp(source->kind, "mono") == 0 || strcmp(source->kind, "dotnet") == 0) {
        return source->wrapper || matches(dotnet_namespaces, MATCH_START, source->function);
    }
    if (!source->file &&
        (matches("ruby php ", MATCH_WHOLE, source->kind) || text_equal(source->tier, "builtin"))) {
        return true; /* built into the runtime */
    }
    return matches("<frozen <internal: node: ", MATCH_START, source->file) ||
           (matches(platform_folders, MATCH_ANYWHERE, source->file) && !is_in_package(source));
}

static bool is_launcher(const char *path)
{
    const char *name = text_base_name(path);
    size_t length = strcspn(name, "0123456789");
    return name[length + strspn(name + length, "0123456789.")] == '\0' &&
           is_listed(launchers, MATCH_WHOLE, (struct bytes){(const uint8_t *)name, length});
}

static bool is_native_platform(const struct site_content *site)
{
    const struct managed_site *source = &site->source;
    if (is_go(source)) {
        /* Some of the runtime's assembly has no package. */
        return !strchr(source->function, '.') || is_go_standard_library(source->function);
    }
    if (source->module && !(site->flags & SITE_PROGRAM) &&
        (matches(platform_libraries, MATCH_START, text_base_name(source->module)) ||
         strstr(source->module, "/lib-dynload/"))) {
        return true;
    }
    return (site->flags & SITE_RUNTIME) ||
           (source->module && (site->flags & SITE_PROGRAM) && is_launcher(source->module)) ||
           (matches(platform_folders, MATCH_ANYWHERE, source->file) &&
            !strstr(source->file, "-packages/")) ||
           matches(platform_functions, MATCH_WHOLE, source->function) ||
           (source->function &&
            matches(platform_prefixes, MATCH_START, qualified_name(source->function)));
}

bool site_is_platform(const struct site_content *site)
{
    if ((site->flags & SITE_SIGNAL) || strcmp(site->source.kind, KIND_STUB) == 0 ||
        strcmp(site->source.kind, KIND_KERNEL) == 0) {
        return true;
    }
    return site->flags & SITE_MANAGED ? is_managed_platform(&site->source)
                                      : is_native_platform(site);
}

bool site_is_application(const struct site_content *site)
{
    if ((site->flags & (SITE_MARK | SITE_BAD_PC)) || site_is_platform(site) ||
        is_in_package(&site->source)) {
        return false;
    }
    const char *module = site->source.module;
    return (site->flags & (SITE_MANAGED | SITE_PROGRAM)) || !module ||
           !(matches(library_folders, MATCH_START, module) ||
             matches(bundled_libraries, MATCH_START, text_base_name(module)));
}
