import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Chores ROUNDS: a fixed amount of ordinary work, in three methods of clearly different cost. */
public class Chores {
    static long sort(int round) {
        int[] numbers = new int[40_000];
        for (int i = 0; i < numbers.length; i++)
            numbers[i] = Integer.reverse(i * 7919 + round) * 31;
        Arrays.sort(numbers);
        return numbers[round % numbers.length];
    }

    static long count(int round) {
        Map<String, Integer> words = new HashMap<>();
        for (int i = 0; i < 20_000; i++)
            words.merge("word" + (i * 31 + round) % 5003, 1, Integer::sum);
        return words.size();
    }

    static long scramble(long x) {
        for (int i = 0; i < 150_000; i++)
            x = (x ^ x >>> 29) * 0x9e3779b97f4a7c15L + i;
        return x;
    }

    public static void main(String[] arguments) {
        long began = System.nanoTime();
        long sum = 0;
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--)
            sum += sort(round) + count(round) + scramble(round);
        System.out.println(sum + " " + (System.nanoTime() - began));
    }
}
