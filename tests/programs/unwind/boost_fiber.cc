// Blocks on a Boost.Context fiber.
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <unistd.h>

extern "C" __attribute__((noinline)) void fiber_body()
{
    std::puts("ready");
    std::fflush(stdout);
    while (pause()) {
    }
}

int main()
{
    boost::context::fiber([](boost::context::fiber &&parent) {
        fiber_body();
        return std::move(parent);
    }).resume();
}
