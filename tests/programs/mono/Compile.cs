// Keeps one process busy with the C# compiler: Compile.exe MCS.EXE ARGUMENT...
using System;
using System.IO;
using System.Reflection;

class Compile {
    static int Main(string[] arguments)
    {
        MethodInfo compile = Assembly.LoadFrom(arguments[0])
            .GetType("Mono.CSharp.CompilerCallableEntryPoint").GetMethod("InvokeCompiler");
        var rest = new string[arguments.Length - 1];
        Array.Copy(arguments, 1, rest, 0, rest.Length);
        Console.WriteLine("ready");
        while ((bool)compile.Invoke(null, new object[] { rest, Console.Error })) {
        }
        return 1;
    }
}
