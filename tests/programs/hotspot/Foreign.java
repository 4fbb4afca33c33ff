import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Calls qsort through the foreign function API, and blocks in the comparison. Needs JDK 22. */
public class Foreign {
    static int compare(MemorySegment left, MemorySegment right) {
        System.out.println("ready");
        while (true) {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle sort = linker.downcallHandle(
                linker.defaultLookup().find("qsort").orElseThrow(),
                FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG,
                        ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
        FunctionDescriptor type =
                FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.ADDRESS, ValueLayout.ADDRESS);
        MethodHandle compare =
                MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType());
        Arena arena = Arena.global();
        sort.invokeExact(arena.allocate(8), 2L, 4L, linker.upcallStub(compare, type, arena));
    }
}
