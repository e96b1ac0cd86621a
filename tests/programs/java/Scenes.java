import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Scenes NAME MILLISECONDS: programs whose time goes to known places. */
public class Scenes {
    interface Work {
        void run() throws Exception;
    }

    static class Ledger {}

    static volatile long sink;
    static long milliseconds;

    static Thread start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, name);
        thread.start();
        return thread;
    }

    static void repeat(Work work) throws Exception {
        for (long end = System.nanoTime() + milliseconds * 1_000_000; System.nanoTime() < end;)
            work.run();
    }

    static long mix(long x) {
        for (int i = 0; i < 16; i++)
            x = (x ^ x >>> 29) * 0x9e3779b97f4a7c15L + i;
        return x;
    }

    /** Once `mix` is inlined, no safepoint lies inside it. */
    static void compute(int rounds) {
        long x = sink;
        for (int i = 0; i < rounds; i++)
            x = mix(x);
        sink = x;
    }

    static void heavy(int rounds) {
        compute(3 * rounds);
    }

    static void light(int rounds) {
        compute(rounds);
    }

    static void nap() throws Exception {
        Thread.sleep(20); // The line of the nap.
    }

    /** Prints the CPU time of the first two, and the time of the naps, by its own clocks. */
    static void shares(int rounds) throws Exception {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long[] ns = new long[3];
        repeat(() -> {
            long began = clock.getCurrentThreadCpuTime();
            heavy(rounds);
            long between = clock.getCurrentThreadCpuTime();
            light(rounds);
            ns[0] += between - began;
            ns[1] += clock.getCurrentThreadCpuTime() - between;
            ns[2] -= System.nanoTime();
            nap();
            ns[2] += System.nanoTime();
        });
        System.out.printf("{\"heavy\": %d, \"light\": %d, \"nap\": %d}%n", ns[0], ns[1], ns[2]);
    }

    static void flush() throws Exception {
        Thread.sleep(milliseconds);
    }

    static void post(Ledger ledger) {
        synchronized (ledger) {
            sink++;
        }
    }

    static synchronized void audit() {
        sink++;
    }

    /** A thread takes the lock with `hold`, and flushes, while `main` has to `take` it. */
    static void contend(java.util.function.Function<Work, Work> hold, Work take) throws Exception {
        CountDownLatch held = new CountDownLatch(1);
        start("bystander", () -> Thread.sleep(Long.MAX_VALUE));
        start("keeper-of-the-ledger-\u00e9\u4e16\ud83d\ude00", hold.apply(() -> {
            held.countDown();
            flush();
        }));
        held.await();
        take.run();
    }

    static void locks() throws Exception {
        Ledger ledger = new Ledger();
        contend(work -> () -> {
            synchronized (ledger) {
                work.run();
            }
        }, () -> post(ledger));
        contend(work -> () -> {
            synchronized (Scenes.class) {
                work.run();
            }
        }, Scenes::audit);

        ReentrantLock lock = new ReentrantLock();
        contend(work -> () -> {
            lock.lock();
            work.run();
            lock.unlock();
        }, lock::lock);
        System.exit(0);
    }

    static void fetch() throws Exception {
        Thread.sleep(milliseconds);
    }

    static void straggle() throws Exception {
        Thread.sleep(milliseconds);
    }

    /** `main` waits for a thread, then for a pool's job, and then returns before a third. */
    static void handOver() throws Exception {
        start("joined", Scenes::flush).join();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        pool.submit(() -> sink++).get();
        pool.submit(() -> {
            fetch();
            return null;
        }).get();
        pool.shutdown();
        start("last", Scenes::straggle);
    }

    static void hoard() throws Exception {
        List<int[]> kept = new ArrayList<>();
        for (int i = 0; i < 1_000_000; i++)
            kept.add(new int[2]);
        repeat(System::gc);
        sink = kept.size();
    }

    public static void main(String[] arguments) throws Exception {
        milliseconds = Long.parseLong(arguments[1]);
        switch (arguments[0]) {
        case "shares":
            shares(Integer.parseInt(arguments[2]));
            break;
        case "locks":
            locks();
            break;
        case "hand_over":
            handOver();
            break;
        case "hoard":
            hoard();
            break;
        default:
            throw new IllegalArgumentException(arguments[0]);
        }
    }
}
