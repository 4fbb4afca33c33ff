/** Java calls C, which calls Java, which calls C again: there it blocks or, given "crash", crashes. */
public class Jni {
    static boolean crash;

    static native void enter(int depth);

    static native void finish(boolean crash);

    static void callback(int depth) {
        if (depth > 0) {
            enter(depth - 1);
        } else {
            finish(crash);
        }
    }

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        crash = arguments.length > 1;
        enter(1);
    }
}
