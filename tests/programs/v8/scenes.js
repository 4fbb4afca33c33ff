// Each worker blocks for good in one kind of frame, after it has printed V8's own trace as JSON.
// Run with --allow-natives-syntax --wasm-tiering-budget=1000. A private word follows, which no snapshot may hold: ECRUOS-TERCES.
'use strict';
const fs = require('fs');
const vm = require('vm');
const {Worker, isMainThread, parentPort, workerData} = require('worker_threads');
const buildModule = require('./wasm.js');

const never = new Int32Array(new SharedArrayBuffer(4));
const hasMaglev = Boolean(process.config.variables.v8_enable_maglev);
let beforeBlocking = () => {};

function trace() {
    Error.stackTraceLimit = Infinity;
    Error.prepareStackTrace = (_, sites) => sites.map(site => ({
        function: site.getFunctionName(), file: site.getFileName(),
        line: site.getLineNumber(), column: site.getColumnNumber(),
    }));
    return new Error().stack.slice(2);
}

function gate(block) {
    if (block) {
        const frames = trace();
        beforeBlocking();
        fs.writeSync(1, JSON.stringify({scene: workerData ?? 'main', frames}) + '\n');
        parentPort ? parentPort.postMessage('blocking') : fs.writeSync(1, 'ready\n');
        Atomics.wait(never, 0, 0);
    }
    return 1;
}
%NeverOptimizeFunction(gate);

function inner(block) { return gate(block) + 1; }
function middle(block) { return 2 * inner(block); }
function outer(block) {
    return 3 + middle(block);
}

function warmUp() {
    for (const each of [inner, middle, outer]) %PrepareFunctionForOptimization(each);
    for (let i = 0; i < 50; i++) outer(false);
}

function turbofan() {
    warmUp();
    %OptimizeFunctionOnNextCall(outer);
    outer(false);
    outer(true);
}

function maglev() {
    warmUp();
    %OptimizeMaglevOnNextCall(outer);
    outer(false);
    outer(true);
}

class Shop {
    constructor() { this.total; }
    get total() { return Shop.#price(); }
    static #price() { return named.inferred(); }
}
const named = {};
named.inferred = function () { return 日本語(); };
function 日本語() { return outer(true); }

// Enough variables for wide operands, and for a table of their names.
function widen(count) {
    const names = Array.from({length: count}, (_, i) => `v${i}`);
    return vm.runInThisContext(`(function wide(call) {\r\n let ${names.map(name => `${name} = call.length`)};\r\n` +
        `(() => ${names.join('+')});\u2028 return call(true) + v0; })`, {filename: 'wide.js', lineOffset: 10});
}

const scenes = {
    interpreted: () => new Shop(),
    baseline() {
        const wide = widen(300);
        for (const each of [inner, middle, outer, wide]) %CompileBaseline(each);
        wide(outer);
    },
    turbofan,
    // Its return address is redirected, and its frame is still the optimized one.
    invalidated() {
        beforeBlocking = () => %DeoptimizeFunction(outer);
        turbofan();
    },
    // The interpreter's frames are rebuilt from an optimized one.
    deoptimized() {
        const leaf = value => value.x.y ? gate(true) : 0;
        const caller = value => 1 + leaf(value);
        for (const each of [leaf, caller]) %PrepareFunctionForOptimization(each);
        for (let i = 0; i < 50; i++) caller({x: {y: 0}});
        %OptimizeFunctionOnNextCall(caller);
        caller({x: {y: 0}});
        caller({other: 1, x: {y: 1}});
    },
    builtin: () => [2, 1].sort(function compare() { return JSON.stringify({toJSON: () => outer(true)}); }),
    // The optimizer inlines both builtins, and the callback of only the first.
    inlinedBuiltins() {
        const last = block => gate(block);
        const row = blocks => blocks.forEach(last);
        const table = rows => rows.map(row);
        %NeverOptimizeFunction(last);
        for (const each of [row, table]) %PrepareFunctionForOptimization(each);
        for (let i = 0; i < 50; i++) table([[false], [false]]);
        %OptimizeFunctionOnNextCall(table);
        table([[false]]);
        table([[false], [true]]);
    },
    generator: () => (function* produce() { yield outer(true); })().next(),
    large: () => vm.runInThisContext('//\n'.repeat(200000) + '(function far(call) { call(true); })', 'large.js')(outer),
    wasm() {
        const {exports} = new WebAssembly.Instance(new WebAssembly.Module(buildModule()), {host: {call: () => outer(true)}});
        exports.entry();
    },
    optimizedWasm() {
        let block = false;
        const {exports} = new WebAssembly.Instance(new WebAssembly.Module(buildModule('hot')), {host: {call: () => gate(block)}});
        for (let i = 0; i < 20000; i++) exports.entry();
        block = true;
        exports.entry();
    },
    [`com${'puted'}`]() { outer(true); },
};
if (hasMaglev) {
    scenes.maglev = maglev;
    scenes.maglevInvalidated = () => {
        beforeBlocking = () => %DeoptimizeFunction(outer);
        maglev();
    };
}

if (isMainThread) {
    let left = Object.keys(scenes).length;
    for (const scene of Object.keys(scenes)) {
        new Worker(__filename, {workerData: scene}).on('message', () => --left || outer(true));
    }
} else {
    scenes[workerData]();
}
