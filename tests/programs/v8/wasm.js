// A module in which `entry` calls `helper`, which calls an unnamed function, which calls the host.
const text = string => [string.length, ...Buffer.from(string)];
const section = (id, ...bytes) => [id, bytes.length, ...bytes];
const callOf = index => [5, 0, 0x01, 0x10, index, 0x0b];

// Equal modules share their code, so `tag` tells them apart.
module.exports = (tag = '') => new Uint8Array([
    0, ...Buffer.from('asm'), 1, 0, 0, 0,
    ...section(1, 1, 0x60, 0, 0),
    ...section(2, 1, ...text('host'), ...text('call'), 0, 0),
    ...section(3, 3, 0, 0, 0),
    ...section(7, 1, ...text('entry'), 0, 3),
    ...section(10, 3, ...callOf(0), ...callOf(1), ...callOf(2)),
    ...section(0, ...text(`tag${tag}`)),
    ...section(0, ...text('name'), ...section(1, 2, 2, ...text('helper'), 3, ...text('entry'))),
]);
