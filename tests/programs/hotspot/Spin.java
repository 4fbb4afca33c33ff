/** Never blocks: counts in a loop with no safepoint, reads the clock, or copies. */
public class Spin {
    static volatile long sink;

    static long count(int limit) {
        long sum = 1;
        for (int i = 0; i < limit; i++) {
            for (int j = 0; j < limit; j++) {
                sum = sum * 31 + (i ^ j);
            }
        }
        return sum;
    }

    static void spin() {
        for (int i = 0; i < 20_000; i++) {
            sink = count(20);
        }
        sink = count(Integer.MAX_VALUE);
    }

    static void tick() {
        while (true) {
            sink = System.nanoTime();
        }
    }

    static void copy() {
        byte[] from = new byte[1 << 18];
        byte[] to = new byte[from.length];
        while (true) {
            System.arraycopy(from, 0, to, 0, from.length - (int) (sink & 1));
        }
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        if (arguments[0].equals("count")) {
            spin();
        } else if (arguments[0].equals("clock")) {
            tick();
        } else {
            copy();
        }
    }
}
