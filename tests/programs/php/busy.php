<?php
// Each function is one line, which names all that it calls: see check_samples.py.
function leaf($n) { return $n * 3 + 1; }
function fib($n) { return $n < 2 ? leaf($n) : fib($n - 1) + fib($n - 2); }
function sorted($n) { $items = range(1, $n); usort($items, fn($a, $b) => leaf($b) - leaf($a)); }
function thrower($n) { throw new Exception("$n"); }
function catcher($n) { try { thrower($n); } catch (Exception) { leaf($n); } }
function numbers($n) { while ($n--) { yield leaf($n); } }
function delegate($n) { yield from numbers($n); }
function library($n) { return preg_replace_callback('/\d+/', fn($m) => leaf($m[0]), json_encode(range(1, $n))); }
function work() { fib(15); sorted(100); for ($i = 0; $i < 20; $i++) { catcher($i); } foreach (delegate(200) as $n); library(100); }

for ($i = 0; $i < 300; $i++) { work(); }
echo "ready\n";
while (true) { work(); }
