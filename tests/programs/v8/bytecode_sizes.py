"""bytecode_sizes.py LIBNODE: prints V8's own table, a line for each width of operands."""
import subprocess
import sys

library = sys.argv[1]
symbols = subprocess.run(["nm", "-S", "--no-sort", library], capture_output=True, check=True).stdout
end = symbols.index(b" _ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE\n")
address, size = (int(word, 16) for word in symbols[symbols.rfind(b"\n", 0, end) + 1:end].split()[:2])
for line in subprocess.run(["readelf", "-lW", library], capture_output=True, text=True).stdout.splitlines():
    if line.split()[:1] == ["LOAD"]:
        offset, start, _, length = (int(word, 16) for word in line.split()[1:5])
        if start <= address < start + length:
            with open(library, "rb") as file:
                file.seek(address - start + offset)
                for _ in range(3):
                    print(*file.read(size // 3))
