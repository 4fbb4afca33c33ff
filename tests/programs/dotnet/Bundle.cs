// Bundle ROOT APP.dll OUTPUT KIND: makes a single-file program with the SDK's own bundler, as
// `dotnet publish` does. KIND is shared (it uses the installed runtime), contained or compressed.
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

string root = args[0], app = args[1], output = args[2], kind = args[3];
string name = Path.GetFileNameWithoutExtension(app), host = Path.Combine(output, "host");
string Only(string folder) => Directory.GetDirectories(Path.Combine(root, folder)).Single();

Directory.CreateDirectory(output);
string hosts = Only("packs/Microsoft.NETCore.App.Host.linux-x64") + "/runtimes/linux-x64/native/";
HostWriter.CreateAppHost(hosts + (kind == "shared" ? "apphost" : "singlefilehost"), host, name + ".dll");

var files = new List<FileSpec> { new(host, name), new(app, name + ".dll") };
if (kind == "shared")
    files.Add(new(Path.ChangeExtension(app, "runtimeconfig.json"), name + ".runtimeconfig.json"));
else
    // Large assemblies that the program does not use are left out, to save time.
    files.AddRange(Directory.GetFiles(Only("shared/Microsoft.NETCore.App"), "*.dll")
        .Where(path => new FileInfo(path).Length < 400_000 ||
            Regex.IsMatch(path, @"(CoreLib|System\.Linq|Metadata|Immutable|Compression)\.dll$"))
        .Select(path => new FileSpec(path, Path.GetFileName(path))));
var options = kind == "compressed" ? BundleOptions.EnableCompression : BundleOptions.None;
new Bundler(name, output, options, OSPlatform.Linux, Architecture.X64, new System.Version(8, 0)).GenerateBundle(files);
File.Delete(host);
