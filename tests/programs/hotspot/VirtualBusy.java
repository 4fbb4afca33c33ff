import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Virtual threads that mount and unmount all the time, and pass locks around. Needs JDK 21. */
public class VirtualBusy {
    static final ReentrantLock lock = new ReentrantLock();
    static volatile int sink, rounds;

    static int work(int depth, int round) {
        if (depth > 0) {
            return work(depth - 1, round) + 1;
        }
        for (int i = 0; i < 200; i++) {
            sink += i;
        }
        if (round % 16 == 0) {
            lock.lock();
            LockSupport.parkNanos(1000);
            lock.unlock();
        } else {
            Thread.yield();
        }
        return sink;
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 50; i++) {
            int depth = i % 12;
            Thread.ofVirtual().start(() -> {
                for (int round = 0; ; round++) {
                    work(depth, round);
                    rounds = round;
                }
            });
        }
        while (rounds < 1500) {
            Thread.sleep(1);
        }
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
