// Sojourn's region timers for C++11 and later. Link with `pkg-config --libs sojourn`.
#ifndef SOJOURN_HPP
#define SOJOURN_HPP

#include <sojourn.h>

#include <string>

#if __cplusplus >= 201703L
#include <string_view>
#endif

#if __cplusplus > 201703L
#define SJ_NODISCARD_ [[nodiscard]] // A guard without a variable would time nothing.
#else
#define SJ_NODISCARD_
#endif

namespace sojourn
{

// A name, looked up once. It is valid in every thread.
class timer
{
  public:
    explicit timer(const char *name) noexcept : handle_(sj_timer_get(name))
    {
    }
    explicit timer(const std::string &name) noexcept : timer(name.c_str())
    {
    }
#if __cplusplus >= 201703L
    explicit timer(std::string_view name) : timer(std::string(name))
    {
    }
#endif

    sj_timer handle() const noexcept
    {
        return handle_;
    }

  private:
    sj_timer handle_;
};

// Times from its construction to its destruction, which must be in the same thread.
class scope
{
  public:
    SJ_NODISCARD_ explicit scope(timer region) noexcept : handle_(region.handle())
    {
        if (handle_)
            sj_enter(handle_);
    }
    SJ_NODISCARD_ explicit scope(const char *name) noexcept : scope(timer(name))
    {
    }
    SJ_NODISCARD_ explicit scope(const std::string &name) noexcept : scope(timer(name))
    {
    }
#if __cplusplus >= 201703L
    SJ_NODISCARD_ explicit scope(std::string_view name) : scope(timer(name))
    {
    }
#endif

    scope(scope &&other) noexcept : handle_(other.handle_)
    {
        other.handle_ = 0;
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    scope &operator=(scope &&) = delete;
    ~scope()
    {
        stop();
    }

    // Ends the region early.
    void stop() noexcept
    {
        if (handle_)
            sj_leave(handle_);
        handle_ = 0;
    }

  private:
    sj_timer handle_;
};

} // namespace sojourn

#undef SJ_NODISCARD_

#endif
