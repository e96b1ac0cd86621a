/** Does nothing but allocate: short-lived trees, beside one that lives. */
public class Trees {
    final Trees left;
    final Trees right;

    Trees(int depth) {
        left = depth > 0 ? new Trees(depth - 1) : null;
        right = depth > 0 ? new Trees(depth - 1) : null;
    }

    int size() {
        return left == null ? 1 : 1 + left.size() + right.size();
    }

    public static void main(String[] arguments) {
        Trees kept = new Trees(17);
        long nodes = 0;
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--)
            nodes += new Trees(14).size();
        System.out.println(nodes + kept.size());
    }
}
