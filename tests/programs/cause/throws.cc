// Ends with the exception that argv[1] names. As a library, it is entered at `run`.
#include <cstdlib>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>

namespace shop
{

struct Literal : std::exception {
    const char *what() const noexcept override
    {
        return "a literal";
    }
};

struct Tagged {
    virtual ~Tagged() = default;
    long tag = 7;
};

struct Stored : Tagged, std::exception {
    explicit Stored(const char *text) : text(text)
    {
    }
    const char *what() const noexcept override
    {
        return text.c_str();
    }
    std::string text;
};

struct Virtual : Tagged, virtual std::runtime_error {
    Virtual() : std::runtime_error("a virtual base")
    {
    }
};

struct Chosen : std::runtime_error {
    Chosen() : std::runtime_error("not what it says")
    {
    }
    const char *what() const noexcept override
    {
        return is_first ? "first" : "second";
    }
    volatile bool is_first = false;
};

} // namespace shop

__attribute__((noinline)) static void fail(const std::string &how)
{
    if (how == "literal") {
        throw shop::Literal();
    } else if (how == "short") {
        throw shop::Stored("short text");
    } else if (how == "long") {
        throw shop::Stored("a text that is too long to lie within the string");
    } else if (how == "virtual") {
        throw shop::Virtual();
    } else if (how == "chosen") {
        throw shop::Chosen();
    } else if (how == "allocation") {
        throw std::bad_alloc();
    } else if (how == "text") {
        throw "plain text";
    } else if (how == "number") {
        throw 42;
    } else if (how == "huge") {
        throw std::runtime_error(std::string(100000, 'x'));
    } else if (how == "escapes") {
        throw std::runtime_error("one\ntwo \033[2J\xff");
    }
    throw std::out_of_range("no such order");
}

__attribute__((noinline)) static void promise(const std::string &how) noexcept
{
    fail(how);
}

extern "C" void run(const char *argument)
{
    std::string how = argument;
    std::exception_ptr kept;
    try {
        fail(how == "rethrow" || how == "pointer" || how == "in-catch" ? how : "text");
    } catch (...) {
        if (how == "rethrow") {
            throw;
        }
        if (how == "in-catch") {
            std::abort();
        }
        kept = std::current_exception();
    }
    if (how == "pointer") {
        std::rethrow_exception(kept);
    } else if (how == "after-catch") {
        std::abort();
    } else if (how == "terminate") {
        std::terminate();
    } else if (how == "noexcept") {
        promise(how);
    } else if (how == "thread") {
        std::thread(fail, how).join();
    }
    fail(how);
}

int main(int, char **argv)
{
    run(argv[1]);
}
