import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** As many parked virtual threads as the argument says, in a few different calls. Needs JDK 21. */
public class VirtualCrowd {
    static final Semaphore none = new Semaphore(0);

    static void handle(int depth, int kind) throws InterruptedException {
        if (depth > 0) {
            handle(depth - 1, kind);
        } else if (kind == 0) {
            none.acquire();
        } else {
            Thread.sleep(1_000_000_000);
        }
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[0]);
        CountDownLatch started = new CountDownLatch(count);
        ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor();
        for (int i = 0; i < count; i++) {
            int number = i;
            executor.submit(() -> {
                started.countDown();
                handle(number % 5, number % 2);
                return null;
            });
        }
        started.await();
        System.out.println("ready");
        executor.close();
    }
}
