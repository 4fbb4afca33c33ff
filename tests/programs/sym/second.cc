// The second unit of the sample program.
#include "sample.h"

#ifndef RATE
#define RATE 5
#endif

#define TIMES_8(code) code code code code code code code code

namespace shop
{

volatile int total;

#ifdef DEAD_CODE
// Dropped by the linker, and so long that from address 0 it would cover the code that is kept.
void never_called()
{
    TIMES_8(TIMES_8(TIMES_8(total = total * 3 + discount(total);)))
}
#endif

int tax(int price)
{
    total = total + discount(price);
    return discount(price + total) / RATE;
}

} // namespace shop
