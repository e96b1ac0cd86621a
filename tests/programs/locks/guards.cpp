// The standard library's locks, behind its guards and behind a wrapper like RocksDB's.
#include "stage.h"

#include <mutex>
#include <shared_mutex>
#include <thread>

namespace shop
{
std::mutex till;
std::shared_mutex prices;
arrival customer;

class Mutex
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

  public:
    void Unlock()
    {
        pthread_mutex_unlock(&mutex);
    }

    __attribute__((noinline)) void Lock()
    {
        if (pthread_mutex_lock(&mutex) != 0)
            abort();
    }
} stock;

template <typename Coin> void pay(Coin)
{
    std::lock_guard<std::mutex> guard(till); // waits till
}

void browse()
{
    std::shared_lock<std::shared_mutex> guard(prices); // waits prices
}

void order()
{
    stock.Lock(); // waits stock
    stock.Unlock();
}

void count_cash()
{
    std::unique_lock<std::mutex> guard(till); // holds till
    std::thread thread([] { arrive(&customer), pay(1); });
    await(&customer);
    guard.unlock();
    thread.join();
}

void reprice()
{
    std::unique_lock<std::shared_mutex> guard(prices); // holds prices
    std::thread thread([] { arrive(&customer), browse(); });
    await(&customer);
    guard.unlock();
    thread.join();
}

void restock()
{
    stock.Lock(); // holds stock
    std::thread thread([] { arrive(&customer), order(); });
    await(&customer);
    stock.Unlock();
    thread.join();
}
} // namespace shop

int main()
{
    shop::count_cash();
    shop::reprice();
    shop::restock();
}
