using System;
using System.Runtime.InteropServices;

// Has the C library read address 24.
static class Fault
{
    [DllImport("libc")]
    static extern int atoi(IntPtr text);

    static int Parse() { return atoi(new IntPtr(24)) + 1; }

    static int Main() { return Parse(); }
}
