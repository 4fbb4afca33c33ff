// check_samples.js TYPESCRIPT_FOLDER < SAMPLES: checks samples of tsc.js against its source, which
// TypeScript's own parser reads. Prints the counts as JSON, and the first faults on stderr.
//
// A stack is impossible if a frame's position is in another function than the one named, or if a
// frame is at a plain call of a declared function and the next frame in is some other function.
'use strict';
const fs = require('fs');
const readline = require('readline');
const folder = require('path').resolve(process.argv[2]);
const ts = require(`${folder}/lib/typescript.js`);
const path = `${folder}/lib/tsc.js`;
const source = ts.createSourceFile(path, fs.readFileSync(path, 'utf8'), ts.ScriptTarget.Latest, true);

const declared = new Set();
const reassigned = new Set();
(function visit(node) {
    if (ts.isFunctionDeclaration(node)) {
        declared.add(node.name.text);
    } else if ((ts.isParameter(node) || ts.isVariableDeclaration(node) || ts.isBindingElement(node)) && node.name.text) {
        reassigned.add(node.name.text);
    }
    ts.forEachChild(node, visit);
})(source);

const places = new Map();
function placeOf(frame) {
    const key = `${frame.line}:${frame.column}`;
    if (!places.has(key)) {
        const position = source.getPositionOfLineAndCharacter(frame.line - 1, frame.column - 1);
        const token = ts.getTokenAtPosition(source, position);
        const owners = [];
        // A closure is made, and its default values are set, at places inside it.
        for (let node = token; node && owners.length < 2; node = node.parent) {
            if (ts.isFunctionLike(node) || ts.isSourceFile(node)) {
                owners.push(ts.isFunctionDeclaration(node) ? node.name.text : null);
                if (node.body && token.pos > node.body.pos && token.end < node.end) break;
            }
        }
        // An arrow function without braces returns at the place just past its end.
        const before = ts.getTokenAtPosition(source, Math.max(position - 1, 0));
        if (ts.findAncestor(before, node => ts.isArrowFunction(node) && node.end === position)) owners.push(null);
        const isCall = ts.isIdentifier(token) && ts.isCallExpression(token.parent) && token.parent.expression === token;
        const callee = isCall && declared.has(token.text) && !reassigned.has(token.text) ? token.text : null;
        // `for (x of f())` asks the result for its iterator at the place of the call.
        const iterates = isCall && (ts.isForOfStatement(token.parent.parent) || ts.isSpreadElement(token.parent.parent));
        places.set(key, {owners, callee, iterates});
    }
    return places.get(key);
}

const counts = {samples: 0, complete: 0, impossible: 0, calls: 0, unplaced: 0, tiers: {}};

function findFault(frames) {
    for (let i = 0; i < frames.length; i++) {
        const frame = frames[i];
        counts.tiers[frame.tier] = (counts.tiers[frame.tier] ?? 0) + 1;
        if (!frame.function) return 'a frame has no name';
        if (frame.file !== path) continue;
        if (!frame.line) {
            counts.unplaced++;
            continue;
        }
        const {owners, callee, iterates} = placeOf(frame);
        const where = `${frame.function} (${frame.tier}) at ${frame.line}:${frame.column}`;
        if (!owners.includes(null) && !owners.includes(frame.function)) return `${where} is in ${owners}`;
        if (i > 0 && callee && !frame.flags?.includes('after-gap')) {
            counts.calls++;
            const isIterator = iterates && ['values', 'entries', 'next'].includes(frames[i - 1].function);
            if (frames[i - 1].function !== callee && !isIterator) return `${where} calls ${callee}, not ${frames[i - 1].function} (#${i})`;
        }
    }
    return null;
}

(async () => {
    for await (const line of readline.createInterface({input: process.stdin})) {
        const snapshot = JSON.parse(line);
        const thread = snapshot.threads.find(each => each.tid === snapshot.pid);
        const fault = findFault(thread.frames.filter(frame => frame.kind === 'js'));
        const number = counts.samples++;
        counts.complete += thread.end === 'complete';
        counts.impossible += fault !== null;
        if ((fault || thread.end !== 'complete') && counts.impossible + counts.samples - counts.complete <= 20) {
            console.error(number, thread.end, fault ?? '');
        }
    }
    console.log(JSON.stringify(counts));
})();
