import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Two deadlocks that stand while the collector moves their objects. An argument forces compactions. */
public class Moving {
    static final Object[] keep = new Object[2000];
    static final CountDownLatch all = new CountDownLatch(4);

    static void meet() {
        all.countDown();
        while (all.getCount() > 0) {
            Thread.yield();
        }
    }

    static Thread locking(Lock first, Lock second) {
        return new Thread(() -> {
            first.lock();
            meet();
            second.lock();
        });
    }

    static Thread entering(Object first, Object second) {
        return new Thread(() -> {
            synchronized (first) {
                meet();
                synchronized (second) {
                    keep[0] = second;
                }
            }
        });
    }

    public static void main(String[] arguments) throws Exception {
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        Object c = new Object(), d = new Object();
        Thread[] threads = {locking(a, b), locking(b, a), entering(c, d), entering(d, c)};
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            while (all.getCount() > 0 || thread.getState() == Thread.State.RUNNABLE) {
                Thread.sleep(2);
            }
        }
        System.out.println("ready");
        for (int i = 0; ; i++) {
            keep[i % keep.length] = new byte[4000];
            if (arguments.length > 0 && i % 20_000 == 0) {
                System.gc();
            }
        }
    }
}
