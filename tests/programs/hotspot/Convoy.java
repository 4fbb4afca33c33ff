import java.util.concurrent.locks.ReentrantLock;

/** The given number of threads wait for a monitor and a lock, which main holds. */
public class Convoy {
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();

    static void enter() {
        synchronized (monitor) {
            Blocked.rest();
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        lock.lock();
        synchronized (monitor) {
            for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
                Blocked.start("waiter", i % 2 == 0 ? Convoy::enter : lock::lock);
            }
            Blocked.settle();
            System.out.println("ready");
            Blocked.rest();
        }
    }
}
