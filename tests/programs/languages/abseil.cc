// Three threads queue for an absl::Mutex while a fourth awaits a condition under another, which is
// no wait for a lock. Prints the nanoseconds that the three waited.
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

static absl::Mutex ledger;
static std::atomic<long> waited_ns;

extern "C" __attribute__((noinline)) void update()
{
    for (int round = 0; round < 8; round++) {
        auto asked = std::chrono::steady_clock::now();
        absl::MutexLock held(&ledger);
        waited_ns += std::chrono::nanoseconds(std::chrono::steady_clock::now() - asked).count();
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

int main()
{
    absl::Mutex gate;
    bool done = false;
    std::thread bystander([&] {
        gate.LockWhen(absl::Condition(&done));
        gate.Unlock();
    });
    std::thread rivals[] = {std::thread(update), std::thread(update), std::thread(update)};
    for (auto &rival : rivals)
        rival.join();

    gate.Lock();
    done = true;
    gate.Unlock();
    bystander.join();
    std::printf("%ld\n", waited_ns.load());
}
