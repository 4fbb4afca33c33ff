import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A thread that blocks with variables of every type and monitors of every origin, after as many
 * calls as the argument says. And two threads that each initialize a class that the other
 * needs.
 */
public class Frames {
    static class Ledger {}

    static final Object CONSTANT = new StringBuffer();
    static final CountDownLatch both = new CountDownLatch(2);
    static volatile Object sink;

    /** Never compiled. */
    static void gate(boolean block) {
        while (block) {
            LockSupport.park();
        }
    }

    static void keep(Object... values) {
        sink = values;
    }

    synchronized double inner(boolean block, long big, double real, int dead) {
        long fixed = -5_000_000_000L;
        double half = 0.5;
        float third = (float) real / 3;
        synchronized (CONSTANT) {
            gate(block);
        }
        return big + fixed + half + third + real;
    }

    static void outer(Frames self, boolean block, byte tiny, short small, char letter, int number,
                      String text, Object boxed, TimeUnit unit, int[][] grid, Object nothing, Ledger lock) {
        {
            int outOfScope = number;
            sink = outOfScope;
        }
        long big = number * 1_000_000_007L;
        synchronized (lock) {
            sink = self.inner(block, big, number / 8.0, number);
        }
        int later = number;
        keep(self, block, tiny, small, letter, later, text, boxed, unit, grid, nothing, big);
    }

    /** Never compiled, so that its arguments are no constants to the compiler. */
    static void call(boolean block) {
        outer(new Frames(), block, (byte) -3, (short) -300, '\u00e9', 12, "say \"\u7dda\"", 77L,
              TimeUnit.DAYS, new int[3][], null, new Ledger());
    }

    static class Base {
        static {
            meet();
            sink = Other.value;
        }
        static int value;
    }

    static class Other {
        static {
            meet();
            sink = Base.value;
        }
        static int value;
    }

    static class Derived extends Base {
        static int own;
    }

    static void meet() {
        both.countDown();
        while (both.getCount() > 0) {
            Thread.yield();
        }
    }

    static void block(String name, int calls) throws InterruptedException {
        for (int i = 0; i < calls; i++) {
            call(false);
        }
        Thread thread = new Thread(() -> call(true), name);
        thread.start();
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(2);
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (System.getProperty("library") != null) {
            System.load(System.getProperty("library"));
        }
        block("holder", Integer.parseInt(arguments[0]));
        new Thread(() -> sink = Base.value, "base").start();
        new Thread(() -> sink = Other.value, "other").start();
        both.await();
        new Thread(() -> sink = Derived.own, "derived").start();
        System.gc();
        System.out.println("ready");
    }
}
