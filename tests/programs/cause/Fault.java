import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Writes to address 24 from within the VM. */
public class Fault {
    static void poke() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((Unsafe) field.get(null)).putLong(24, 1);
    }

    public static void main(String[] arguments) throws Exception {
        poke();
    }
}
