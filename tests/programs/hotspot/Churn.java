import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/** Spends its time between frames: tiny calls, exceptions, stubs, method handles and native calls. */
public class Churn {
    static final RuntimeException failure = new RuntimeException();
    static final IntUnaryOperator[] operators = {x -> x + 1, x -> x * 3, x -> ~x, Churn::leaf};
    static MethodHandle handle;
    static String text = "abcdefg.hijk/lm";
    static String part = "k/l";
    static volatile Object sink;

    static int leaf(int x) {
        return x >> 1;
    }

    static int fail(int depth) {
        if (depth == 0) {
            throw failure;
        }
        return relay(depth - 1) + 1;
    }

    static synchronized int relay(int depth) {
        return fail(depth) + 1;
    }

    static int catching(int depth) {
        try {
            return fail(depth);
        } catch (RuntimeException expected) {
            return 0;
        }
    }

    /** The tests keep this one interpreted, so that calls go through the adapters both ways. */
    static long mixed(long a, long b, long c, long d, long e, long f, long g, long h) {
        return a <= 0 ? b : many(a - 1, c, d, e, f, g, h, b);
    }

    static long many(long a, long b, long c, long d, long e, long f, long g, long h) {
        return mixed(a, b + 1, c, d, e, f, g, h) + 1;
    }

    /** The intrinsic pushes registers in the middle of a compiled method. */
    static int find() {
        return text.indexOf(part);
    }

    static int round(int i) throws Throwable {
        int[] numbers = Arrays.copyOf(new int[40], 60);
        sink = numbers;
        int sum = (int) handle.invokeExact(i) + (int) many(6, 1, 2, 3, 4, 5, 6, 7);
        for (int j = 0; j < 16; j++) {
            sum = operators[(i + j) & 3].applyAsInt(sum);
        }
        sum += (int) Math.log(i) + (int) System.nanoTime() + Float.floatToIntBits(i);
        sum += Runtime.getRuntime().maxMemory() + new Object().hashCode() + find();
        return i % 4 == 0 ? catching(2) : sum;
    }

    public static void main(String[] arguments) throws Throwable {
        handle = MethodHandles.lookup().findStatic(
                Churn.class, "leaf", MethodType.methodType(int.class, int.class));
        System.out.println("ready");
        for (int i = 0; ; i++) {
            round(i);
        }
    }
}
