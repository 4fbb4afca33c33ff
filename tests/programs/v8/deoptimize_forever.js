// Has a function optimized and deoptimized again and again, always under the same callers. It first
// prints their lines from V8's own trace. Run with --allow-natives-syntax.
'use strict';
Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) => sites.map(site => site.getLineNumber());

function deoptimize(round) {
    const victim = eval(`(function victim(object) { return object.x + ${round}; })`);
    %PrepareFunctionForOptimization(victim);
    victim({x: 1});
    %OptimizeFunctionOnNextCall(victim);
    victim({x: 1});
    victim({get x() { return round || console.log(`${new Error().stack.slice(2).join(' ')}\nready`); }});
}
%NeverOptimizeFunction(deoptimize);

function repeat() {
    for (let round = 0; ; round++) deoptimize(round);
}
%NeverOptimizeFunction(repeat);
repeat();
