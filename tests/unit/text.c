#include "base/text.h"
#include "check.h"

static void check_printable(const char *text, const char *expected, bool valid)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    text_append_printable(&buffer, bytes_of_string(text));
    CHECK_STRING(buffer_string(&buffer), expected);
    CHECK_EQUAL(text_is_utf8(bytes_of_string(text)), valid);
}

int main(void)
{
    check_printable("", "", true);
    check_printable("naïve 日本 😀", "naïve 日本 😀", true);
    check_printable("\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f", true);
    check_printable("\xc2\x9b", "\\xc2\\x9b", true);                    /* the one-character CSI */
    check_printable("\xe2\x80\xa8", "\\xe2\\x80\\xa8", true);           /* a line separator */
    check_printable("\xc0\xaf", "\\xc0\\xaf", false);                   /* overlong */
    check_printable("\xed\xa0\x80", "\\xed\\xa0\\x80", false);          /* a surrogate */
    check_printable("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", false); /* past U+10FFFF */
    check_printable("x\xe6\x97", "x\\xe6\\x97", false); /* cut, as a thread's name can be */

    static const uint8_t utf16[] = {'a', 0, 0xe9, 0, 0x3d, 0xd8, 0x00, 0xde, 0x3d, 0xd8, 'z', 0};
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    text_append_utf16(&buffer, (struct bytes){utf16, sizeof(utf16)}, false);
    CHECK_STRING(buffer_string(&buffer), "aé😀\xef\xbf\xbdz");
    return 0;
}
