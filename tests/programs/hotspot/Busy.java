import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import javax.tools.ToolProvider;

/**
 * Runs javac on the given sources for ever, and loads and drops what it made: the VM compiles,
 * deoptimizes, collects garbage and unloads classes all the while.
 */
public class Busy {
    static void compile(String[] sources, File output) {
        String[] arguments = new String[sources.length + 3];
        arguments[0] = "-proc:none";
        arguments[1] = "-d";
        arguments[2] = output.getPath();
        System.arraycopy(sources, 0, arguments, 3, sources.length);
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments) != 0) {
            System.exit(1);
        }
    }

    static void runAndDrop(File output) throws Exception {
        try (URLClassLoader loader = new URLClassLoader(new URL[] {output.toURI().toURL()}, null)) {
            java.lang.reflect.Method count = loader.loadClass("Spin").getDeclaredMethod("count", int.class);
            count.setAccessible(true);
            count.invoke(null, 300);
        }
    }

    public static void main(String[] sources) throws Exception {
        File output = new File("compiled");
        output.mkdir();
        System.out.println("ready");
        for (int round = 0; ; round++) {
            compile(sources, output);
            runAndDrop(output);
            if (round % 8 == 0) {
                System.gc();
            }
        }
    }
}
