// Has inlined calls, a cold part, templates, a lambda and dead code. Says "ready", then waits.
#include "sample.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <unistd.h>

namespace shop
{

__attribute__((noinline)) void wait_forever()
{
    std::puts("ready");
    std::fflush(stdout);
    while (pause()) {
    }
}

static inline __attribute__((always_inline)) void queue_up(int count)
{
    wait_forever(); // the call in queue_up
    std::printf("%d\n", count);
}

__attribute__((noinline)) int checkout(int count)
{
    std::map<int, int> prices;
    for (int i = 0; i < count; i++) {
        prices[discount(i)] += tax(i);
    }
    if (prices.size() > 1000) {
        std::abort();
    }
    queue_up(count); // the call in checkout
    auto is_dear = [count](const auto &item) __attribute__((noinline))
    {
        return item.second > count;
    };
    return static_cast<int>(std::count_if(prices.begin(), prices.end(), is_dear));
}

} // namespace shop

int main(int argc, char **)
{
    return shop::checkout(argc) + 1;
}
