/* Copies of the environment are erased from a stack, wherever they lie, and nothing else is. */
#include "capture/environment.h"

#include "check.h"

#include <endian.h>

enum { TEXT_ADDRESS = 0x7000, STACK_ADDRESS = 0x5000, STACK_SIZE = 64, FILLER = 0xee };

static const char text[] = "program\0PASSWORD=hunter2-hunter3\0LAST=1\0\0\0\0\0\0\0\0";
static struct environment environment;

static void erase(uint8_t stack[STACK_SIZE], const struct mappings *mappings)
{
    CLEANUP(buffer_deinit) struct buffer erased = {0};
    environment_erase(&environment, (struct range){STACK_ADDRESS, STACK_SIZE, RANGE_BYTES, stack},
                      mappings, LITTLE_ENDIAN_64, &erased);
}

static void test_every_length_and_place(void)
{
    const char *secret = text + sizeof("program");
    for (size_t length = 1; length <= strlen(secret); length++) {
        for (size_t place = 0; place + length <= STACK_SIZE; place++) {
            uint8_t stack[STACK_SIZE];
            uint8_t expected[STACK_SIZE];
            memset(stack, FILLER, sizeof(stack));
            memcpy(stack + place, secret, length);
            memcpy(expected, stack, sizeof(stack));
            memset(expected + place, 0, length >= ENVIRONMENT_RUN ? length : 0);
            erase(stack, &(struct mappings){0});
            CHECK(memcmp(stack, expected, sizeof(stack)) == 0);
        }
    }
}

static void test_small_numbers_stay(void)
{
    uint8_t stack[STACK_SIZE] = {'1'};
    erase(stack, &(struct mappings){0});
    CHECK_EQUAL(stack[0], '1');
}

static void test_pointer_that_continues_the_text(void)
{
    const uint64_t pointer = 0x7f0012345600 | '=';
    struct mapping code = {.start = pointer - KIB, .end = pointer + KIB};
    uint8_t stack[STACK_SIZE] = "PASSWORD";
    memcpy(stack + sizeof(pointer), &(uint64_t){htole64(pointer)}, sizeof(pointer));
    erase(stack, &(struct mappings){&code, 1, 1});
    CHECK_EQUAL(decode_unsigned(stack, sizeof(pointer), false), 0);
    CHECK_EQUAL(decode_unsigned(stack + sizeof(pointer), sizeof(pointer), false), pointer);
}

int main(void)
{
    struct memory memory = memory_of_bytes(
        TEXT_ADDRESS, (struct bytes){(const uint8_t *)text, sizeof(text)}, LITTLE_ENDIAN_64);
    environment_read(&environment, &memory, TEXT_ADDRESS, TEXT_ADDRESS + sizeof(text));
    test_every_length_and_place();
    test_small_numbers_stay();
    test_pointer_that_continues_the_text();
    environment_deinit(&environment);
    return 0;
}
