import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Never rests, so that samples find it in prologues, stubs and adapters, at every tier. */
public class Churn {
    static volatile long sink;

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void work(int round) {
        Map<String, List<Integer>> groups = new TreeMap<>();
        for (int i = 0; i < 50; i++) {
            groups.computeIfAbsent(String.format("%x", i * round % 17), key -> new ArrayList<>()).add(i);
        }
        try {
            sink += Integer.parseInt(groups.keySet().toString().replaceAll("[^a-f]", ""));
        } catch (NumberFormatException expected) {
            sink += fibonacci(14) + System.nanoTime();
        }
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        for (int round = 0; ; round++) {
            work(round);
        }
    }
}
