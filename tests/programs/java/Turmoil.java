import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;

/**
 * Turmoil ROUNDS: busy threads that do all that a profiler could upset. The JVM handles stack
 * overflows and null pointers with signals, and it compiles, deoptimizes and unloads code. It prints
 * its options and a checksum, and exits with 7.
 */
public class Turmoil {
    public static class Plugin implements LongUnaryOperator {
        public long applyAsLong(long x) {
            for (int i = 0; i < 20_000; i++)
                x = x * 31 + i;
            return x;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load() throws Exception {
            try (InputStream file = Turmoil.class.getResourceAsStream("Turmoil$Plugin.class")) {
                byte[] code = file.readAllBytes();
                return (LongUnaryOperator) defineClass(null, code, 0, code.length).getConstructor()
                        .newInstance();
            }
        }
    }

    static long shared;

    static long descend(long depth) {
        return descend(depth + 1) + 1;
    }

    static long overflow(int round) {
        try {
            return descend(round);
        } catch (StackOverflowError expected) {
            return 1;
        }
    }

    static long dereference(int round) {
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            String text = (i + round) % 9973 == 0 ? null : "text";
            try {
                sum += text.length();
            } catch (NullPointerException expected) {
                sum += 1000;
            }
        }
        return sum;
    }

    static long index(int round) {
        Map<String, Integer> words = new TreeMap<>();
        for (int i = 0; i < 4000; i++)
            words.merge(Integer.toString(i * round % 1009), 1, Integer::sum);
        return words.entrySet().stream().mapToLong(Object::hashCode).sum();
    }

    static synchronized long contend(int round) {
        for (int i = 0; i < 20_000; i++)
            shared = shared * 31 + i;
        return round;
    }

    static <T> FutureTask<T> start(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        new Thread(null, task, "busy", 256 << 10).start();
        return task;
    }

    static long work(int rounds) throws Exception {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            int round = i;
            sum += overflow(round) + dereference(round) + index(round) + contend(round);
            sum += start(() -> new Loader().load().applyAsLong(round)).get();
            if (round % 50 == 49)
                System.gc();
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        List<FutureTask<Long>> tasks = new ArrayList<>();
        for (int i = 0; i < 4; i++)
            tasks.add(start(() -> work(Integer.parseInt(arguments[0]))));
        AtomicLong sum = new AtomicLong();
        for (FutureTask<Long> task : tasks)
            sum.addAndGet(task.get());

        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.out.println(sum);
        System.exit(7);
    }
}
