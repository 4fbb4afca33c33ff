// Counts words. With <regex> and the containers inlined, it has much deeply nested code.
#include <algorithm>
#include <future>
#include <iostream>
#include <regex>
#include <string>
#include <unordered_map>
#include <vector>

template <typename Text> static auto count(const Text &text, const Text &pattern)
{
    using Character = typename Text::value_type;
    std::basic_regex<Character> word(pattern);
    std::unordered_map<Text, int> counts;
    std::regex_iterator<typename Text::const_iterator> match(text.begin(), text.end(), word), end;
    for (; match != end; ++match) {
        counts[match->str()]++;
    }
    std::vector<std::pair<Text, int>> ranked(counts.begin(), counts.end());
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto &left, const auto &right) {
        return left.second > right.second;
    });
    return ranked;
}

int main()
{
    std::string text(std::istreambuf_iterator<char>(std::cin), {});
    auto numbers = std::async([&] {
        return count<std::wstring>({text.begin(), text.end()}, L"\\d+");
    });
    for (const auto &[word, times] : count<std::string>(text, "\\w+")) {
        std::cout << times << ' ' << word << '\n';
    }
    std::cout << numbers.get().size() << " numbers\n";
}
