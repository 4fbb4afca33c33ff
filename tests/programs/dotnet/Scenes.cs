// Parks a thread in each kind of frame. Each first prints the runtime's own trace of itself.
// An argument picks another scene: see Main.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Sample
{
    class Account { public int Balance; }

    class LedgerException : Exception
    {
        public LedgerException(string message) : base(message) { }
    }

    class Outer<T>
    {
        public class Inner
        {
            [MethodImpl(MethodImplOptions.NoInlining)]
            public void Visit<U, V>(ref int count, T item, U[,] grid, List<V> rest)
            {
                Scenes.Park();
                count++;
            }
        }
    }

    static class Late
    {
        public static int Value;
        static Late() { Scenes.Park(); Value = 1; }
    }

    static class Scenes
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;
        static readonly SemaphoreSlim parked = new SemaphoreSlim(0);
        static readonly Account account = new Account();
        static int sink;

        [DllImport("libc")] static extern int pause();
        [DllImport("libc")] static extern int gettid();
        [DllImport("libc")] static extern void abort();
        [DllImport("libc")] static extern nint strlen(nint text);
        [DllImport("libc"), SuppressGCTransition] static extern unsafe int pthread_mutex_lock(byte* mutex);
        [DllImport("libc")]
        static extern unsafe void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);

        // One line for each caller: thread, IL offset, file, line, and the text of a trace.
        [MethodImpl(Kept)]
        public static void Park()
        {
            string text = "";
            foreach (StackFrame frame in new StackTrace(1, true).GetFrames())
            {
                // A trace lists a P/Invoke, which has no frame of its own.
                if (frame.GetMethod().Attributes.HasFlag(System.Reflection.MethodAttributes.PinvokeImpl))
                    continue;
                string name = new StackTrace(frame).ToString().Trim().Substring(3).Split(" in /")[0];
                text += $"frame\t{Thread.CurrentThread.Name}\t{frame.GetILOffset()}\t{frame.GetFileName()}\t{frame.GetFileLineNumber()}\t{name}\n";
            }
            Console.Write(text);
            Console.WriteLine($"thread\t{Thread.CurrentThread.Name}\t{gettid()}");
            parked.Release();
            while (sink >= 0) pause();
        }

        static void Generics()
        {
            int count = 0;
            new Outer<string>.Inner().Visit<double, object>(ref count, "", null, null);
            sink++;
        }

        [MethodImpl(Kept)]
        static int Recurse(int depth)
        {
            if (depth == 0)
                Park();
            else
                sink += Recurse(depth - 1);
            return sink;
        }

        [MethodImpl(Kept)]
        static void StackAllocation(int size)
        {
            Span<byte> bytes = stackalloc byte[size];
            Park();
            sink += bytes[1];
        }

        static void LongLoop()
        {
            for (int i = 0; i < 1000000; i++)
            {
                if (i == 900000)
                    Park();
            }
        }

        // The framework's precompiled code, generic and not, lies between these frames.
        static void Framework()
        {
            sink += new[] { "b", "a" }.Select(text => { Park(); return text; }).ToList().Count;
        }

        [UnmanagedCallersOnly]
        static unsafe int Compare(int* left, int* right)
        {
            Park();
            return *left - *right;
        }

        static unsafe void Callback()
        {
            int* items = stackalloc int[2];
            qsort(items, 2, sizeof(int), &Compare);
            sink++;
        }

        [MethodImpl(Kept)]
        static void Fail() { throw new LedgerException("no funds: \u20ac5"); }

        [MethodImpl(Kept)]
        static int Read(Account account) { return account.Balance; }

        static void Catch()
        {
            try { Fail(); }
            catch (LedgerException)
            {
                Park();
                sink++;
            }
        }

        static void Fault()
        {
            try { sink += Read(null); }
            catch (NullReferenceException) when (Recurse(0) > 0) { }
        }

        // The framework's own finally block, in precompiled code, calls Dispose during an exception.
        class Source : IEnumerable<int>, IEnumerator<int>
        {
            public int Current => 0;
            object System.Collections.IEnumerator.Current => 0;
            public IEnumerator<int> GetEnumerator() => this;
            System.Collections.IEnumerator System.Collections.IEnumerable.GetEnumerator() => this;
            public bool MoveNext() { Fail(); return false; }
            public void Reset() { }
            public void Dispose() { Park(); sink++; }
        }

        static void Finally()
        {
            try { sink += new List<int>(new Source()).Count; }
            catch (LedgerException) { }
        }

        static async Task Fetch(string address) { await Task.Yield(); }

        static async Task Fetch(int attempts)
        {
            await Task.CompletedTask;
            Park();
            sink++;
        }

        static void Dynamic()
        {
            var method = new DynamicMethod("Generated", null, null, typeof(Scenes));
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Call, typeof(Scenes).GetMethod("Park"));
            code.Emit(OpCodes.Call, typeof(Scenes).GetMethod("Park"));
            code.Emit(OpCodes.Ret);
            method.CreateDelegate<Action>()();
            sink++;
        }

        static void Start(string name, ThreadStart body)
        {
            new Thread(body) { Name = name, IsBackground = true }.Start();
            parked.Wait();
        }

        static void Transfer(object from, object to, Barrier both)
        {
            lock (from)
            {
                parked.Release();
                both.SignalAndWait();
                lock (to) sink++;
            }
        }

        static void Deadlock()
        {
            object first = new Account(), second = new Account(), signal = new object();
            var both = new Barrier(2);
            Start("left", () => Transfer(first, second, both));
            Start("right", () => Transfer(second, first, both));
            Start("timed", () => { parked.Release(); Monitor.TryEnter(first, 3600000); });
            Start("waiter", () => { lock (signal) { parked.Release(); Monitor.Wait(signal); } });
        }

        // System.Threading.Lock is new in .NET 9, and this program is compiled for 8.
        static void LockDeadlock()
        {
            Type type = Type.GetType("System.Threading.Lock");
            object first = Activator.CreateInstance(type), second = Activator.CreateInstance(type);
            Action Enter(object gate) => type.GetMethod("Enter").CreateDelegate<Action>(gate);
            var tryFirst = type.GetMethod("TryEnter", new[] { typeof(int) }).CreateDelegate<Func<int, bool>>(first);
            var both = new Barrier(2);
            ThreadStart Cross(Action from, Action to) => () => { from(); parked.Release(); both.SignalAndWait(); to(); };
            Start("left", Cross(Enter(first), Enter(second)));
            Start("right", Cross(Enter(second), Enter(first)));
            Start("timed", () => { parked.Release(); tryFirst(3600000); });
            Start("gave up", () => { tryFirst(1); parked.Release(); Thread.Sleep(-1); });
        }

        // Hangs once the runtime has replaced its return address, which lies just below the first
        // argument that is passed on the stack. The collection then waits for ever.
        [MethodImpl(Kept | MethodImplOptions.AggressiveOptimization)]
        static unsafe void Hijacked(byte* mutex, long b, long c, long d, long e, long f, long onStack)
        {
            long* slot = &onStack - 1;
            long original = *slot;
            parked.Release();
            while (Volatile.Read(ref *slot) == original)
            {
                Read(account);
                sink = sink / 3 / (sink | 1) / (sink | 3) / (sink | 5);
            }
            pthread_mutex_lock(mutex);
        }

        static unsafe void Hijack()
        {
            byte* mutex = (byte*)NativeMemory.AllocZeroed(64);
            pthread_mutex_lock(mutex);
            Start("Hijacked", () => { Hijacked(mutex, 0, 0, 0, 0, 0, 0); sink++; });
            Console.WriteLine("ready");
            for (; ; Thread.Sleep(1))
                GC.Collect(0);
        }

        [MethodImpl(Kept)]
        static void Hot<T>(bool parks)
        {
            if (parks)
                Park();
            sink++;
        }

        // Calls Hot until the runtime's perf map, in the working folder, has its last tier.
        static void Heat()
        {
            string map = $"perf-{Environment.ProcessId}.map";
            while (!System.IO.File.ReadLines(map).Any(line => line.EndsWith("::Hot(bool)[OptimizedTier1]")))
            {
                for (int i = 0; i < 100; i++)
                    Hot<KeyValuePair<long, string>>(false);
                Thread.Sleep(5);
            }
            // The map is written a moment before calls go to the new body.
            Thread.Sleep(20);
            Hot<KeyValuePair<long, string>>(true);
            sink++;
        }

        // With a loop and a stack allocation, it cannot be replaced on the stack, so it skips the tiers.
        static void Untiered()
        {
            Span<byte> bytes = stackalloc byte[sink + 10];
            for (int i = 0; i < bytes.Length; i++)
                Park();
        }

        // Small methods, so that many samples fall in prologs, epilogs and stubs.
        [MethodImpl(Kept)]
        static int Third(IComparable<int> value, int other) { return value.CompareTo(other) + 1; }

        [MethodImpl(Kept)]
        static int Second(IComparable<int> value, int a, int b) { return Third(value, a) * a + Third(value, b) * b; }

        [MethodImpl(Kept)]
        static void First()
        {
            Console.WriteLine("ready");
            for (int i = 0; ; i++)
                sink += Second(i, i, sink);
        }

        // Runs the C# compiler over and over.
        static void Compile(string compiler, string[] arguments)
        {
            var main = System.Reflection.Assembly.LoadFrom(compiler).EntryPoint;
            Console.WriteLine("ready");
            while (0.Equals(main.Invoke(null, new object[] { arguments }))) { }
            Environment.Exit(1);
        }

        static void All()
        {
            Start("Generics, with a long name \u00e9", Generics);
            Start("Recursion", () => sink += Recurse(5));
            Start("StackAllocation", () => { StackAllocation(5000); sink++; });
            Start("LongLoop", LongLoop);
            Start("Framework", Framework);
            Start("Callback", Callback);
            Start("Catch", Catch);
            Start("Fault", Fault);
            Start("Finally", Finally);
            Start("Async", () => Fetch(3).Wait());
            Start("Dynamic", Dynamic);
            Start("ClassConstructor", () => sink += Late.Value);
        }

        static void Main(string[] arguments)
        {
            switch (arguments.FirstOrDefault())
            {
            case "throw": Fail(); break;
            case "null": sink += Read(null); break;
            case "failfast":
                try { Fail(); } catch (LedgerException) { Environment.FailFast("given up"); }
                break;
            case "worker": new Thread(Fail).Start(); break;
            case "pool": ThreadPool.QueueUserWorkItem(_ => Fail()); break;
            case "overflow":
                try { Fail(); } catch (LedgerException) { new Thread(() => Recurse(-1), 256 * 1024).Start(); }
                break;
            case "abort":
                try { Fail(); } catch (LedgerException) { abort(); }
                break;
            case "wild":
                try { Fail(); } catch (LedgerException) { strlen(16); }
                break;
            case "compile": Compile(arguments[1], arguments[2..]); break;
            case "spin": First(); break;
            case "collect":
                new Thread(() => { for (; ; Thread.Sleep(1)) GC.Collect(0); }).Start();
                First();
                break;
            case "deadlock": Deadlock(); break;
            case "lock": LockDeadlock(); break;
            case "hijack": Hijack(); break;
            case "tiers":
                Start("LongLoop", LongLoop);
                Start("Untiered", Untiered);
                Start("Heat", Heat);
                break;
            case "threads":
                for (int i = 0; i < int.Parse(arguments[1]); i++)
                    Start("worker", () => { parked.Release(); Thread.Sleep(-1); });
                break;
            default: All(); break;
            }
            Console.WriteLine("ready");
            Thread.Sleep(-1);
        }
    }
}
