/** Exits when its input ends. */
public class Reading {
    public static void main(String[] arguments) throws Exception {
        System.in.read();
    }
}
