"""Workloads for the sampler. Each prints what it measured of itself, in nanoseconds."""
import collections
import concurrent.futures
import ctypes
import json
import os
import queue
import sys
import threading
import time

truth = collections.Counter()


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        for _ in range(300):
            pass


def timed(clock, function, *arguments):
    began = clock()
    function(*arguments)
    truth[function.__name__] += clock() - began


def asleep_ns():
    with open("/proc/thread-self/schedstat") as totals:
        return time.monotonic_ns() - time.thread_time_ns() - int(totals.read().split()[1])


def parses(seconds):
    burn(seconds)


def größe_中(seconds):
    burn(seconds)


def naps(seconds):
    time.sleep(seconds)  # The line of the nap.


def splits_time():
    for _ in range(3):
        timed(time.thread_time_ns, parses, 0.25)
        timed(time.thread_time_ns, größe_中, 0.125)
        timed(asleep_ns, naps, 0.1)


def sums(library, data):
    library.crc32(0, data, len(data))


def sorts(library, array, compare):
    library.qsort(array, len(array), ctypes.sizeof(ctypes.c_int), compare)


def compares(left, right):
    burn(0.0005)
    return 0


def alternates():
    """Each step is over long before its sample is read."""
    zlib, libc = ctypes.CDLL("libz.so.1"), ctypes.CDLL(None)
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compares)
    data, array = bytes(1 << 20), (ctypes.c_int * 2)()
    while time.thread_time() < 0.8:
        sums(zlib, data)
        sorts(libc, array, compare)
        naps(0.0005)


def compiles():
    """Code is freed at once, and other code takes its address."""
    for number in range(400):
        names = {"parses": parses, "größe_中": größe_中}
        callee = list(names)[number % 2]
        exec(f"def calls_{callee}_{number}(): {callee}(0.001)\ncalls_{callee}_{number}()", names)
        names.clear()


def run_threads(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def hogs():
    while not truth["done"]:
        sum(range(2_000_000))


def answers():
    for _ in range(30):
        time.sleep(0.0001)
    truth["done"] = 1


def shares_the_gil():
    threading.Thread(target=hogs).start()
    answers()


def holds(lock, held):
    with lock:
        held.set()
        naps(0.4)


def wants(lock):
    with lock:
        pass


def shares_a_lock():
    lock, held = threading.Lock(), threading.Event()
    threading.Thread(target=holds, args=(lock, held)).start()
    held.wait()
    timed(asleep_ns, wants, lock)


def consumes(jobs):
    while jobs.get():
        pass


def uses_a_pool():
    jobs = queue.Queue()
    consumer = threading.Thread(target=consumes, args=(jobs,))
    consumer.start()
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(time.sleep, [0.01] * 3))
        pool.submit(naps, 0.4).result()
    jobs.put(None)
    consumer.join()


def encodes():
    while time.thread_time() < 0.4:
        json.dumps([{"key": list(range(50))}] * 50, indent=1)


def joins():
    run_threads(encodes)


def forks():
    if os.fork() == 0:
        parses(0.3)
        os._exit(0)
    os.wait()


def restarts():
    burn(0.1)
    os.execv(sys.executable, [sys.executable, __file__, "forks"])


def serves():
    print("ready", flush=True)
    while True:
        parses(0.02)
        naps(0.02)


globals()[sys.argv[1]]()
print(json.dumps(truth))
