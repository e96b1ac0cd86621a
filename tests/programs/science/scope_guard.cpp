#include <mfm_timer.h>
#include <sojourn.hpp>

#include <stdexcept>
#include <utility>

static sojourn::scope begin(std::string_view name)
{
    sojourn::scope first(name);
    sojourn::scope second(std::move(first));
    return second;
}

int main()
{
    const sojourn::timer thrown("thrown");
    for (int i = 0; i < 3; i++) {
        const sojourn::scope outer("outer");
        try {
            const sojourn::scope inner(thrown);
            throw std::runtime_error("leaves the block");
        } catch (const std::runtime_error &) {
            const sojourn::scope handler(std::string("handler"));
        }
        sojourn::scope moved = begin(std::string_view("moved, and more", 5));
        moved.stop();
        MFM_TimerInit("after", MFM_WALL, 1);
        MFM_TimerStart("after");
        MFM_TimerStop("after");
    }
}
