// States that the runtime's own dump cannot show. The argument picks one.
using System;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

public class Edges {
    const MethodImplOptions Framed = MethodImplOptions.NoInlining;
    static volatile int counter;
    int field = 1;

    [DllImport("./libblind.so")]
    static extern void wait_blindly();

    [DllImport("libc")]
    static extern int epoll_create(int size);

    [DllImport("libc")]
    static extern int epoll_wait(int poll, byte[] events, int count, int timeout);

    [DllImport("libc")]
    static extern IntPtr strlen(IntPtr text);

    [MethodImpl(Framed)]
    public static void Park()
    {
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
    }

    [MethodImpl(Framed)]
    static int Dereference(Edges nothing)
    {
        return nothing.field;
    }

    static void Fault()
    {
        try {
            Dereference(null);
        } catch (NullReferenceException) {
        }
    }

    static void NullReference()
    {
        Console.WriteLine("ready");
        for (;;)
            Fault();
    }

    static void Leak()
    {
        for (int i = 0; i < 20000; i++) {
            try {
                Dereference(null);
            } catch (NullReferenceException) {
            }
        }
        Park();
    }

    [MethodImpl(Framed)]
    static void Spin(int depth)
    {
        if (depth > 0) {
            Spin(depth - 1);
            counter++;
        }
        Console.WriteLine("ready");
        for (;;)
            counter++;
    }

    [MethodImpl(Framed)]
    static void Recurse(int depth)
    {
        if (depth == 0)
            Park();
        Recurse(depth - 1);
        counter++;
    }

    public static void Count()
    {
        for (int i = 0; i < 200000; i++)
            counter++;
    }

    static void CallGenerated(string name)
    {
        var method = new DynamicMethod(name, null, null);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Edges).GetMethod("Count"));
        code.Emit(OpCodes.Ret);
        ((Action)method.CreateDelegate(typeof(Action)))();
    }

    [MethodImpl(Framed)]
    static void CallEven() { CallGenerated("Even"); }

    [MethodImpl(Framed)]
    static void CallOdd() { CallGenerated("Odd"); }

    // Collected methods leave their addresses to later ones.
    static void Churn()
    {
        Console.WriteLine("ready");
        for (;;) {
            CallEven();
            CallOdd();
            CallOdd();
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    static void Crowd(int count)
    {
        var started = new CountdownEvent(count);
        for (int i = 0; i < count; i++) {
            new Thread(() => {
                started.Signal();
                Thread.Sleep(Timeout.Infinite);
            }) { Name = "member " + i }.Start();
        }
        started.Wait();
        Recurse(20);
    }

    static void Poll()
    {
        Thread.CurrentThread.Name = "waiting for an event";
        int poll = epoll_create(1);
        Console.WriteLine("ready");
        epoll_wait(poll, new byte[16], 1, -1);
        Console.WriteLine("disturbed");
    }

    static void Deadlock()
    {
        object first = new Edges(), second = new int[1];
        var holding = new Barrier(2);
        Action<string, object, object, bool> start = (name, held, wanted, timed) => new Thread(() => {
            lock (held) {
                holding.SignalAndWait();
                if (timed)
                    Monitor.TryEnter(wanted, int.MaxValue);
                else
                    lock (wanted) {
                    }
            }
        }) { Name = name }.Start();
        start("left", first, second, false);
        start("right", second, first, true);
        Park();
    }

    static void Main(string[] arguments)
    {
        switch (arguments[0]) {
        case "blind": wait_blindly(); break;
        case "null": NullReference(); break;
        case "spin": Spin(2); break;
        case "deep": Recurse(int.Parse(arguments[1])); break;
        case "deadlock": Deadlock(); break;
        case "poll": Poll(); break;
        case "crash": strlen((IntPtr)8); break;
        case "leak": Leak(); break;
        case "churn": Churn(); break;
        case "crowd": Crowd(int.Parse(arguments[1])); break;
        case "bytes":
            Assembly.Load(File.ReadAllBytes("Edges.exe")).GetType("Edges").GetMethod("Park").Invoke(null, null);
            break;
        }
    }
}
