/* Crashes under frames that hold every kind of C value. With an argument, it waits there instead.
 */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN: shadowing, mixed types and faults are what it is for. */

#define KEEP __attribute__((noinline))
/* Makes the compiler have a value here, without fixing where. */
#define USE(value) (sink += (long)(value))

enum color { RED, GREEN = 5, BLUE = -2 };
enum access { READ = 1, WRITE = 2, EXECUTE = 4 };

struct point {
    int x, y;
};

struct order {
    long id;
    const char *customer;
    struct point at;
    unsigned urgent : 1;
    int change : 7;
    uint64_t wide : 40;
    union {
        float ratio;
        uint32_t ratio_bits;
    };
    char code[8];
    struct order *next;
};

volatile long sink;
volatile int one = 1;
int *volatile nowhere;
static volatile bool waits;

KEEP static double innermost(int count, double scale, float weight, const char *label)
{
    double scaled = scale * count;
    if (waits) {
        puts("ready");
        fflush(stdout);
        pause();
    }
    *nowhere = count;
    USE(label[one]);
    return scaled + weight * one + scale;
}

static inline __attribute__((always_inline)) double inlined(int level, const char *label)
{
    int doubled = level * 2;
    double result = innermost(doubled + one, 2.5 * one, 0.1F * one, label);
    USE(doubled);
    return result + level;
}

KEEP int in_pieces(struct point from, long unused_later, double kept)
{
    struct point to = {from.x + one, from.y * 3};
    const int constant = -42;
    const double half = 0.5;
    USE(unused_later);
    double result = inlined(to.x, "a literal\twith \"quotes\"");
    return (int)(result * half * kept) + to.x * to.y + constant;
}

KEEP int with_entry_values(int passed, long also_passed)
{
    USE(passed + also_passed);
    return in_pieces((struct point){3 * one, 4 * one}, 77, 1.25 * one) + 1;
}

KEEP int second_jump(int hop)
{
    USE(hop);
    return with_entry_values(1234, hop + 1L);
}

KEEP int first_jump(int hop)
{
    USE(hop);
    return second_jump(hop + 10);
}

KEEP int aggregates(struct order *order, int length, int (*callback)(int))
{
    int variable_length[length];
    short grid[2][3] = {{1, -2, 3}, {4, 5, -6}};
    char buffer[32];
    struct order copy = *order;
    static int calls = 40;
    calls += one;
    for (int i = 0; i < length; i++) {
        variable_length[i] = i * i;
    }
    snprintf(buffer, sizeof(buffer), "n=%d;", length);
    __asm__ volatile("" : : "r"(variable_length), "r"(grid), "r"(buffer), "r"(&copy) : "memory");
    int result = first_jump(7);
    __asm__ volatile("" : : "r"(variable_length), "r"(grid), "r"(buffer), "r"(&copy) : "memory");
    return result + callback(calls) + (int)order->id + length;
}

KEEP int scalars(signed char tiny, unsigned short small, int64_t large, bool flag, char letter)
{
    enum color color = one ? BLUE : RED;
    enum color unnamed = (enum color)(one + 8);
    enum access access = (enum access)(READ * one | EXECUTE);
    uint64_t largest = UINT64_MAX * one;
    long double precise = 1.5L * one;
    double complex wave = 1.0 * one + 2.0 * I;
    char *on_heap = strdup("made on the heap");
    struct order *order = malloc(sizeof(*order));
    *order = (struct order){1001, on_heap, {-1, 2}, 1, -33, 0xabcdef0123, {0.25F}, "AB-12", NULL};
    int shadowed = 1 * one;
    {
        int shadowed = 2 * one;
        USE(aggregates(order, 4 * one, abs));
        USE(shadowed);
    }
    USE(on_heap[0] + order->id + shadowed);
    USE(creal(wave) + precise);
    return tiny + small + (int)large + flag + letter + color + unnamed + access + (int)largest;
}

int main(int argc, char **argv)
{
    waits = argc > 1;
    return scalars((signed char)(-5 * one), (unsigned short)(65535 * one), INT64_MIN + one, one,
                   (char)('q' * one)) +
           (argv[0] == NULL);
}

/* NOLINTEND */
