// Parks one named thread under each kind of frame, and prints what the runtime says of its stack.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Sample {

public class Outer<T> {
    public class Inner {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public void Visit<U>(ref int count, int[,] grid, List<T> items, KeyValuePair<U, T[]> pair)
        {
            Scenes.Park();
            count++;
        }
    }
}

class Late {
    public static int Value;

    static Late()
    {
        Scenes.Park();
        Value = 1;
    }
}

// Its constructor runs while the runtime compiles Touch, under a trampoline.
class Later {
    static Later()
    {
        Scenes.Park();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Touch()
    {
    }
}

public class Remote : MarshalByRefObject {
    public void Visit(string reason)
    {
        Scenes.Park();
    }
}

public static class Scenes {
    const MethodImplOptions Framed = MethodImplOptions.NoInlining;

    delegate int Comparison(IntPtr left, IntPtr right);

    [DllImport("libc")]
    static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparison compare);

    [MethodImpl(Framed)]
    public static bool Park()
    {
        Console.Write("trace " + Thread.CurrentThread.Name + "\n" + Environment.StackTrace + "\n");
        if (Thread.CurrentThread.Name == "main")
            Console.WriteLine("ready");
        else
            Thread.CurrentThread.IsBackground = true;
        Thread.Sleep(Timeout.Infinite);
        return true;
    }

    static int Compare(IntPtr left, IntPtr right)
    {
        Park();
        return 0;
    }

    static void Callback()
    {
        qsort(new[] { 2, 1 }, (IntPtr)2, (IntPtr)4, Compare);
    }

    static void ClassConstructor()
    {
        Console.WriteLine(Late.Value);
    }

    static void Compiling()
    {
        Later.Touch();
    }

    [MethodImpl(Framed)]
    static void Fail()
    {
        throw new InvalidOperationException();
    }

    static void Finally()
    {
        try {
            Thread.Yield();
        } finally {
            Park();
        }
    }

    [MethodImpl(Framed)]
    static void FailAndCleanUp()
    {
        try {
            Fail();
        } finally {
            Park();
        }
    }

    static void Unwinding()
    {
        try {
            FailAndCleanUp();
        } catch (InvalidOperationException) {
        }
    }

    static void Filter()
    {
        try {
            Fail();
        } catch (InvalidOperationException) when (Park()) {
        }
    }

    static void Catch()
    {
        try {
            Fail();
        } catch (InvalidOperationException) {
            Park();
        }
    }

    static void SharedGenerics()
    {
        int count = 0;
        new Outer<string>.Inner().Visit(ref count, null, null, new KeyValuePair<object, string[]>());
    }

    static void ValueGenerics()
    {
        int count = 0;
        new Outer<double>.Inner().Visit(ref count, null, null, new KeyValuePair<long, double[]>());
    }

    static void LibraryGenerics()
    {
        new List<string> { "b", "a" }.Sort((left, right) => {
            new List<int> { 1 }.ForEach(item => new Lazy<object>(() => Park()).Value.ToString());
            return 0;
        });
    }

    static void Dynamic()
    {
        var method = new DynamicMethod("Generated", typeof(bool), new[] { typeof(int) });
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Scenes).GetMethod("Park"));
        code.Emit(OpCodes.Ret);
        ((Func<int, bool>)method.CreateDelegate(typeof(Func<int, bool>)))(1);
    }

    static void SecondDomain()
    {
        AppDomain.Unload(AppDomain.CreateDomain("discarded"));
        AppDomain domain = AppDomain.CreateDomain("second");
        string assembly = Assembly.GetExecutingAssembly().FullName;
        ((Remote)domain.CreateInstanceAndUnwrap(assembly, "Sample.Remote")).Visit("why not");
    }

    [MethodImpl(Framed | MethodImplOptions.Synchronized)]
    public static unsafe void Größe(byte* data, ushort[][] rows, out decimal total, sbyte small)
    {
        total = Park() ? 1 : 0;
    }

    public static unsafe void Reflected(float ratio)
    {
        decimal total;
        Größe(null, null, out total, 1);
    }

    static void Reflection()
    {
        typeof(Scenes).GetMethod("Reflected").Invoke(null, new object[] { 0.5f });
    }

    // A thread may also wait on its way there, but only Park makes it a background one first.
    static void AwaitParking(Thread thread)
    {
        while (thread.ThreadState != (ThreadState.Background | ThreadState.WaitSleepJoin))
            Thread.Sleep(1);
    }

    static void Main()
    {
        Thread.CurrentThread.Name = "main";
        ThreadStart[] scenes = {
            Callback, ClassConstructor, Compiling, Finally, Unwinding, Filter, Catch,
            SharedGenerics, ValueGenerics, LibraryGenerics, Dynamic, SecondDomain, Reflection,
        };
        foreach (ThreadStart scene in scenes) {
            var thread = new Thread(scene) { Name = scene.Method.Name + " scene of the sample" };
            thread.Start();
            AwaitParking(thread);
        }
        var pooled = new TaskCompletionSource<Thread>();
        ThreadPool.QueueUserWorkItem(state => {
            Thread.CurrentThread.Name = "pool ☂";
            pooled.SetResult(Thread.CurrentThread);
            Park();
        });
        AwaitParking(pooled.Task.Result);
        Park();
    }
}

}
