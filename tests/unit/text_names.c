#include "base/text.h"
#include "check.h"
#include "render/text/names.h"

static void check_function(const char *name, size_t limit, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    buffer_append_string(&buffer, name);
    names_shorten_function(&buffer, limit);
    CHECK_STRING(buffer_string(&buffer), expected);
}

static void check_path(const char *path, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    buffer_append_string(&buffer, path);
    names_normalize_path(&buffer);
    CHECK_STRING(buffer_string(&buffer), expected);
}

static void check_cut(const char *text, size_t limit, const char *start, const char *end)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    size_t width = text_append_start(&buffer, bytes_of_string(text), limit);
    CHECK_STRING(buffer_string(&buffer), start);
    CHECK_EQUAL(width, text_width(buffer_bytes(&buffer)));
    buffer.count = 0;
    width = text_append_end(&buffer, bytes_of_string(text), limit);
    CHECK_STRING(buffer_string(&buffer), end);
    CHECK_EQUAL(width, text_width(buffer_bytes(&buffer)));
}

int main(void)
{
    const char *push = "std::vector<std::pair<int, long> >::push_back(std::pair<int, long> const&)";
    check_function(push, 80, push);
    check_function(push, 60, "std::vector<std::pair<int, long> >::push_back(…)");
    check_function(push, 30, "std::vector<…>::push_back(…)");
    check_function("(anonymous namespace)::run(char const*) const", 0,
                   "(anonymous namespace)::run(…) const");
    check_function("less<long long>::operator<(long long)", 0, "less<…>::operator<(…)");
    check_function("operator<< <std::string>(std::ostream&)", 0, "operator<< <std::string>(…)");
    check_function("handle<Widget>::operator->() const", 0, "handle<…>::operator->() const");
    check_function("<alloc::Vec<Widget> as Drop>::drop", 0, "<alloc::Vec<…> as Drop>::drop");
    check_function("net/http.(*conn).serve", 0, "net/http.(*conn).serve");
    check_function("java.io.File.<init>(java.lang.String)", 0, "java.io.File.<init>(…)");
    check_function("broken<never(closed", 0, "broken<never(closed");

    check_path("./csu/../csu/libc-start.c", "csu/libc-start.c");
    check_path("/usr/bin/../lib/./gcc//a.h", "/usr/lib/gcc/a.h");
    check_path("../../src/a/../b.c", "../../src/b.c");
    check_path("a/../../b.c", "../b.c");
    check_path("..hidden/.x", "..hidden/.x");
    check_path("", "");
    CHECK(names_is_object_file("crt1.o") && !names_is_object_file("main.go"));

    CHECK_EQUAL(text_width(bytes_of_string("a日本e\xcc\x81")), 6);
    check_cut("abcdef", 6, "abcdef", "abcdef");
    check_cut("abcdef", 4, "abc…", "…def");
    check_cut("日本語です", 6, "日本…", "…です");
    return 0;
}
