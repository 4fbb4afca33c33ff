/* Crashes under frames that hold C++'s strings, containers, references and classes. */
#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

int *volatile nowhere;
volatile int one = 1;

template <typename... Values> static void keep(const Values &...values)
{
    const void *addresses[] = {&values...};
    asm volatile("" : : "r"(addresses) : "memory");
}

namespace shop
{
enum class State : unsigned char { open = 1, paid = 200 };

struct Item {
    virtual ~Item() = default;
    int count = 3;
};

struct Basket : Item {
    static int made;
    std::string owner = "a name too long to lie inside the string";
    double total = 9.75;

    __attribute__((noinline)) int pay(const std::string &coupon, int &attempts, State state)
    {
        std::vector<int> prices = {30, 10, 20};
        std::sort(prices.begin(), prices.end(), [&](int left, int right) {
            *nowhere = left;
            return left + attempts < right;
        });
        keep(coupon, attempts, *this);
        return prices[0] + static_cast<int>(state);
    }
};
} // namespace shop

__attribute__((noinline)) static int containers(std::string_view view, long seed)
{
    std::string brief = "brief";
    std::string empty;
    std::vector<int> numbers = {1, 2, 3};
    std::vector<std::string> words = {"one", "two"};
    std::list<int> linked(4);
    std::deque<long> queue(700);
    std::map<int, int> tree = {{1, 2}, {3, 4}};
    std::set<int> members = {1, 2, 3, 4, 5};
    std::unordered_map<int, int> table = {{1, 1}, {2, 2}, {3, 3}};
    auto owned = std::make_unique<int>(17);
    auto shared = std::make_shared<shop::Basket>();
    queue.pop_front();
    int attempts = 2 * one;
    std::function<int(int)> call = [&](int extra) {
        return shared->pay(brief, attempts, shop::State::paid) + extra;
    };
    keep(view, brief, empty, numbers, words, linked, queue, tree, members, table, owned, call);
    int result = call(5);
    keep(view, brief, empty, numbers, words, linked, queue, tree, members, table, owned, call);
    return result + static_cast<int>(seed);
}

int main()
{
    return containers(std::string_view("a view, cut here", 6), 99L * one) + 1;
}
