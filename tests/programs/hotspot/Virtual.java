import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Virtual threads that stay mounted, since they block in opening the FIFO that is the argument.
 * All but "fresh" have parked on the way, which left their outer frames on the heap. Prints each
 * one's stack as the VM sees it. Needs JDK 21.
 */
public class Virtual {
    static final ReentrantLock mountedLock = new ReentrantLock();
    static final ReentrantLock unmountedLock = new ReentrantLock();
    static String fifo;

    /** Never compiled. */
    static void bottom(boolean park, boolean block) {
        if (park) {
            LockSupport.parkNanos(1_000_000);
        }
        try {
            if (block) {
                new java.io.FileInputStream(fifo).close();
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static long compiled(int depth, boolean park, boolean block, long a, long b, long c, long d,
                         long e) {
        if (depth == 0) {
            bottom(park, block);
            return a;
        }
        return compiled(depth - 1, park, block, b, c, d, e, a) + 1;
    }

    /** Never compiled. A collection between two parks makes the second start another chunk. */
    static void interpreted(int depth, boolean park, boolean collect) {
        if (collect && depth == 5) {
            bottom(true, false);
            System.gc();
        }
        if (depth == 0) {
            compiled(40, park, true, 1, 2, 3, 4, 5);
        } else {
            interpreted(depth - 1, park, collect);
        }
    }

    static Thread mount(String name, Runnable task) throws InterruptedException {
        Thread thread = Thread.ofVirtual().name(name).start(task);
        while (!java.util.Arrays.toString(thread.getStackTrace()).contains("open0")) {
            Thread.sleep(5);
        }
        return thread;
    }

    static void await(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(5);
        }
    }

    public static void main(String[] arguments) throws Exception {
        fifo = arguments[0];
        for (int i = 0; i < 3_000; i++) {
            compiled(10, false, false, 1, 2, 3, 4, 5);
        }
        Thread[] mounted = {
            mount("fresh", () -> {
                mountedLock.lock();
                interpreted(10, false, false);
            }),
            mount("parked", () -> interpreted(10, true, false)),
            mount("chunks", () -> interpreted(20, true, true)),
        };
        await(Thread.ofVirtual().name("unmounted").start(() -> {
            unmountedLock.lock();
            LockSupport.park();
        }));
        await(Thread.ofPlatform().name("behind mounted").start(mountedLock::lock));
        await(Thread.ofPlatform().name("behind unmounted").start(unmountedLock::lock));
        System.gc();
        for (Thread thread : mounted) {
            StringBuilder text = new StringBuilder();
            for (StackTraceElement frame : thread.getStackTrace()) {
                text.append(frame.getClassName() + "." + frame.getMethodName() + ":"
                        + Math.max(frame.getLineNumber(), 0) + "\n");
            }
            Files.writeString(Path.of(thread.getName() + ".expected"), text);
        }
        System.out.println("ready");
    }
}
