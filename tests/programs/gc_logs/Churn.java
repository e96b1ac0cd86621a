import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/**
 * Allocates, asks for a collection, and prints the JVM's own counters. With "serve" it does so for
 * each line of its input.
 */
public class Churn {
    static final Object[] kept = new Object[1000];

    static void churn(int megabytes) {
        for (int i = 0; i < megabytes * 256; i++)
            kept[i % kept.length] = new byte[4096 - 16];
        System.gc();
        StringBuilder counters = new StringBuilder();
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans())
            counters.append(bean.getName()).append('=').append(bean.getCollectionCount()).append(';');
        System.out.println(counters);
    }

    public static void main(String[] arguments) throws IOException {
        if (!arguments[0].equals("serve")) {
            churn(Integer.parseInt(arguments[0]));
            System.err.println(System.getProperty("greeting", "done"));
            return;
        }
        System.out.println(ProcessHandle.current().pid());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;)
            churn(Integer.parseInt(line));
    }
}
