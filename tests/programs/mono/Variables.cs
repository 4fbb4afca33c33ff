// Parks under frames whose variables have known values.
using System;
using System.Runtime.CompilerServices;
using System.Threading;

class Account {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Hold<T>(T item, ref long total, object boxed)
    {
        T copy = item;
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(copy);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void Transfer(int amount, string memo, double rate, bool urgent, Account other)
    {
        long total = -5000000000;
        char grade = 'é';
        float share = 0.1f;
        {
            int finished = amount + 1;
            Console.WriteLine(finished);
        }
        for (byte round = 200; round < 201; round++) {
            string password = "hunter" + round;
            string banner = new string('x', 300);
            DateTime when = DateTime.MinValue;
            Hold("generic", ref total, "boxed");
            Console.WriteLine(password + banner + grade + share + when);
        }
        {
            int unstarted = amount + 2;
            Console.WriteLine(unstarted);
        }
    }

    static void Main()
    {
        new Account().Transfer(-42, "say \"hi\"\n\u001b[2J☂", 2.5, true, null);
    }
}
