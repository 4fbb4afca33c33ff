// compile_forever.js TSC ARGUMENT...: loads and runs the TypeScript compiler again and again, so
// that it outlasts any number of samples on any machine.
'use strict';
const [compiler] = process.argv.splice(2, 1);
process.exit = () => {};
console.log('ready');
for (;;) {
    require(compiler);
    delete require.cache[require.resolve(compiler)];
    module.children.length = 0;
}
