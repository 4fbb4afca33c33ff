// workers THREADS DEPTH [restless]: each thread blocks DEPTH frames deep, under templates and
// inlined calls. Restless ones wake every half millisecond.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <pthread.h>
#include <string>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace pool
{
std::atomic<int> arrived;
volatile int sink;
bool restless;
std::mutex mutex;
std::condition_variable never;

[[gnu::always_inline]] inline void block(int id)
{
    arrived++;
    while (restless) {
        usleep(500);
    }
    if (id % 3 == 0) {
        std::unique_lock<std::mutex> lock(mutex);
        never.wait(lock, [] { return sink == -1; });
    } else if (id % 3 == 1) {
        std::this_thread::sleep_for(std::chrono::hours(24));
    } else {
        pause();
    }
}

template <int Stage> struct Step {
    [[gnu::noinline]] static int run(int id, int depth)
    {
        volatile char scratch[16 * (Stage + 1)];
        scratch[0] = static_cast<char>(depth);
        int result = next(id, depth);
        sink = result + scratch[0];
        return result + 1;
    }

    [[gnu::always_inline]] static int next(int id, int depth)
    {
        if (depth > 1) {
            return Step<(Stage + 1) % 7>::run(id, depth - 1);
        }
        block(id);
        return 0;
    }
};
} // namespace pool

int main(int argc, char **argv)
{
    int count = argc > 1 ? std::atoi(argv[1]) : 4;
    int depth = argc > 2 ? std::atoi(argv[2]) : 10;
    pool::restless = argc > 3;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    std::vector<std::thread> threads;
    for (int id = 0; id < count; id++) {
        threads.emplace_back([id, depth] {
            pthread_setname_np(pthread_self(), ("worker-" + std::to_string(id)).c_str());
            pool::Step<0>::run(id, depth);
        });
    }
    while (pool::arrived < count) {
        usleep(1000);
    }
    std::puts("ready");
    std::fflush(stdout);
    for (auto &thread : threads) {
        thread.join();
    }
}
