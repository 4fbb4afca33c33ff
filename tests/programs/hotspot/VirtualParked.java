import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Unmounted virtual threads in every container and every kind of wait, and as many idle ones as the
 * first argument says. With a second one, main then keeps the collector busy. Needs JDK 21.
 */
public class VirtualParked {
    interface Task {
        void run() throws Exception;
    }

    static class Ledger {}

    static final boolean UNMOUNTS_IN_MONITORS = Runtime.version().feature() >= 24;
    static final List<Thread> threads = java.util.Collections.synchronizedList(new ArrayList<>());
    static final List<Object> containers = new ArrayList<>();
    static final CountDownLatch never = new CountDownLatch(1);
    static final Object[] garbage = new Object[2000];

    static Runnable unchecked(Task task) {
        return () -> {
            try {
                task.run();
            } catch (Exception error) {
                error.printStackTrace();
                System.exit(1);
            }
        };
    }

    static Thread make(String name, Runnable task) {
        Thread thread = name.endsWith("platform") ? new Thread(task) : Thread.ofVirtual().unstarted(task);
        thread.setName(name);
        threads.add(thread);
        return thread;
    }

    static void start(String name, Task task) {
        make(name, unchecked(task)).start();
    }

    static void rest() {
        while (true) {
            LockSupport.park();
        }
    }

    static int nest(int depth, Task task) throws Exception {
        if (depth == 0) {
            task.run();
            return 0;
        }
        return nest(depth - 1, task) + 1;
    }

    static void holding(Object lock, Task task) throws Exception {
        if (lock instanceof Lock explicit) {
            explicit.lock();
            task.run();
        } else {
            synchronized (lock) {
                task.run();
            }
        }
    }

    /** Each takes its own lock, and then waits for the other's. */
    static void cross(String one, String other, Object first, Object second, boolean timed) {
        CountDownLatch both = new CountDownLatch(2);
        Object[] locks = {first, second};
        for (int i = 0; i < 2; i++) {
            Object wanted = locks[1 - i];
            Object own = locks[i];
            start(i == 0 ? one : other, () -> holding(own, () -> {
                both.countDown();
                both.await();
                if (timed) {
                    ((Lock) wanted).tryLock(1, TimeUnit.DAYS);
                }
                holding(wanted, VirtualParked::rest);
            }));
        }
    }

    /** The preview API differs between the releases, and is built on this class. */
    static void scope(String name, int levels) throws Exception {
        Class<?> type = Class.forName("jdk.internal.misc.ThreadFlock");
        Object flock = type.getMethod("open", String.class).invoke(null, name);
        Task child = levels == 1 ? VirtualParked::rest : () -> scope(name + "+", levels - 1);
        type.getMethod("start", Thread.class).invoke(flock, make(name + "+", unchecked(child)));
        rest();
    }

    static void startMonitorUsers() throws InterruptedException {
        Object held = new Ledger();
        Object signal = new int[0];
        start("holder", () -> holding(held, VirtualParked::rest));
        start("waiter", () -> holding(signal, signal::wait));
        start("timed waiter", () -> holding(signal, () -> signal.wait(1_000_000_000)));
        settle();
        start("contender", () -> holding(held, VirtualParked::rest));
        start("contender platform", () -> holding(held, VirtualParked::rest));
        cross("monitors-0", "monitors-1", new Object(), new Object(), false);
        cross("mixed monitors", "mixed monitors platform", new Object(), new Object(), false);
    }

    /** A thread may also block for a moment, as on a class that another is loading. */
    static void settle() throws InterruptedException {
        for (int quiet = 0; quiet < 10; quiet++) {
            Thread.sleep(10);
            for (Thread thread : threads.toArray(new Thread[0])) {
                Thread.State state = thread.getState();
                quiet = state == Thread.State.RUNNABLE || state == Thread.State.NEW ? 0 : quiet;
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        start("interpreted", () -> nest(3, VirtualParked::rest));
        settle();
        for (int i = 0; i < 20_000; i++) {
            holding(garbage, () -> nest(2, () -> {}));
        }
        start("deep", () -> nest(300, VirtualParked::rest));
        start("sleeper", () -> Thread.sleep(1_000_000_000));
        start("scope", () -> scope("scope", 2));
        start("scope platform", () -> scope("outer", 1));
        cross("locks-0", "locks-1", new ReentrantLock(), new ReentrantLock(), false);
        cross("mixed locks", "mixed locks platform", new ReentrantLock(), new ReentrantLock(), false);
        cross("timed-0", "timed-1", new ReentrantLock(), new ReentrantLock(), true);
        ExecutorService pool = Executors.newFixedThreadPool(1, task -> make("pooled", task));
        pool.execute(unchecked(never::await));
        ExecutorService executor = Executors.newThreadPerTaskExecutor(task -> make("", task));
        containers.addAll(List.of(pool, executor));
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            int depth = i % 4;
            executor.execute(unchecked(() -> nest(depth, never::await)));
        }
        if (UNMOUNTS_IN_MONITORS) {
            startMonitorUsers();
        }
        settle();
        if (Boolean.getBoolean("collect")) {
            System.gc();
        }
        System.out.println("ready");
        for (int i = 0; arguments.length > 1; i++) {
            garbage[i % garbage.length] = new byte[4000];
        }
        rest();
    }
}
