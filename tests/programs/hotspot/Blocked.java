import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that block for good in every kind of frame. The argument adds that many idle workers. */
public class Blocked {
    interface Task {
        void run() throws Throwable;
    }

    /** Its own field must not be taken for the thread's name. */
    static class Named extends Thread {
        final String name = "not the name";
        final Task task;

        Named(String name, Task task) {
            super(name);
            this.task = task;
        }

        @Override
        public void run() {
            try {
                task.run();
            } catch (Throwable error) {
                error.printStackTrace();
                System.exit(1);
            }
        }
    }

    static class Account {
        String password = new StringBuilder("TERCES-PAEH").reverse().toString();
    }

    static class Shape {
        int sides() {
            return 0;
        }
    }

    static class Square extends Shape {
        @Override
        int sides() {
            return 4;
        }
    }

    static class Initializer {
        static {
            rest();
        }
    }

    static final List<Thread> threads = new ArrayList<>();
    static final List<byte[]> ballast = new ArrayList<>();
    static final Account account = new Account();
    static volatile int sink;

    static void rest() {
        while (true) {
            LockSupport.park();
        }
    }

    /** Never compiled, so that its callers keep their compiled frames while it blocks. */
    static void gate(boolean block) {
        if (block) {
            rest();
        }
    }

    static int inner(boolean block) {
        gate(block);
        return sink;
    }

    static int middle(boolean block, long[] unused, String text) {
        return inner(block) + 1;
    }

    static int outer(boolean block) {
        return middle(block, null, "") + 2;
    }

    static int assumesNoSubclass(Shape shape, boolean block) {
        gate(block);
        return shape.sides();
    }

    static int recurse(int depth) {
        return depth == 0 ? outer(true) : recurse(depth - 1) + 1;
    }

    static void withLocals(int number, Object lock) {
        int twice = number * 2;
        synchronized (lock) {
            rest();
        }
    }

    static void sleep() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE / 2_000_000);
    }

    static void waitOn(Object monitor, long milliseconds) throws InterruptedException {
        synchronized (monitor) {
            monitor.wait(milliseconds);
        }
    }

    static void holding(Object lock, Task task) throws Throwable {
        if (lock instanceof Lock) {
            ((Lock) lock).lock();
            task.run();
        } else {
            synchronized (lock) {
                task.run();
            }
        }
    }

    static void deadlock(String name, Object first, Object second) {
        CountDownLatch both = new CountDownLatch(2);
        Object[] locks = {first, second};
        for (int i = 0; i < 2; i++) {
            int own = i;
            start(name + "-" + i, () -> holding(locks[own], () -> {
                both.countDown();
                while (both.getCount() > 0) {
                    Thread.yield();
                }
                holding(locks[1 - own], Blocked::rest);
            }));
        }
    }

    static void start(String name, Task task) {
        Thread thread = new Named(name, task);
        threads.add(thread);
        ballast.add(new byte[threads.size() < 32 ? 200_000 : 0]);
        thread.start();
    }

    /** A thread may also block for a moment, on a class that another is loading. */
    static void settle() throws InterruptedException {
        for (int quiet = 0; quiet < 5; quiet++) {
            Thread.sleep(10);
            for (Thread thread : threads) {
                quiet = thread.getState() == Thread.State.RUNNABLE ? 0 : quiet;
            }
        }
    }

    static void startLockers() throws InterruptedException {
        Object signal = new Object();
        start("holder", () -> withLocals(0x1234, account));
        start("notified", () -> waitOn(signal, 0));
        settle();
        start("contender", () -> holding(account, Blocked::rest));
        start("notifier", () -> holding(signal, () -> {
            signal.notify();
            rest();
        }));
        deadlock("monitors", new Object(), new int[0]);
        deadlock("locks", new ReentrantLock(), new ReentrantLock(true));
        deadlock("mixed", new Object(), new ReentrantLock());
    }

    public static void main(String[] arguments) throws Throwable {
        Shape shape = new Shape();
        for (int i = 0; i < 30_000; i++) {
            outer(false);
            assumesNoSubclass(shape, false);
        }
        MethodHandle handle = MethodHandles.lookup().findStatic(
                Blocked.class, "recurse", MethodType.methodType(int.class, int.class));
        start("compiled", () -> outer(true));
        start("deoptimized", () -> assumesNoSubclass(shape, true));
        start("deep", () -> recurse(300));
        start("sleeper", Blocked::sleep);
        start("waiter", () -> waitOn(new Object(), 0));
        start("timed waiter", () -> waitOn(new Object(), 1_000_000_000));
        start("latch", new CountDownLatch(1)::await);
        start("initializer", Initializer::new);
        start("reflection", () -> Blocked.class.getDeclaredMethod("sleep").invoke(null));
        start("handle", () -> handle.invoke(2));
        start("a name of more than fifteen bytes, caf\u00e9", Blocked::rest);
        start("\u7dda\u7a0b", Blocked::rest);
        for (int i = 0; arguments.length > 0 && i < Integer.parseInt(arguments[0]); i++) {
            int depth = i % 16;
            start("worker-" + i, () -> recurse(depth));
        }
        startLockers();
        settle();
        Class.forName("Blocked$Square");
        // Leaves gaps between old objects, so that the last collection moves them.
        System.gc();
        ballast.clear();
        System.gc();
        System.out.println("ready");
        rest();
    }
}
