<?php
// stacks.php SCENARIO: writes PHP's own view of its stack to expected.json, and sleeps.
namespace Shop;

// A trace pairs each function with the place that called it, and btkit with the place within it.
function report(array $trace, int $line): void
{
    $frames = [['sleep', null, null]];
    $place = [__FILE__, $line];
    foreach ($trace as $call) {
        $name = in_array($call['function'], ['eval', 'require']) ? '{main}' : $call['function'];
        $class = isset($call['class']) ? explode("\0", $call['class'])[0] . '::' : '';
        $frames[] = [$class . $name, ...$place];
        $place = [$call['file'] ?? null, $call['line'] ?? null];
    }
    $frames[] = ['{main}', ...$place];
    file_put_contents('expected.json', json_encode($frames));
    echo "ready\n";
}

function park(string $secret = 'secret-value'): void
{
    report(debug_backtrace(), __LINE__); \sleep(1000);
}

class Cart
{
    public static function open(): void { new self(); }
    public function __construct() { $this->absent(); }
    public function __call($name, $arguments) { (fn() => $this->größe())(); }
    public function größe(): void { (new class { public function run() { park(); } })->run(); }
}

function inner() { yield 1; park(); }
function middle() { yield from inner(); }
function outer() { yield from middle(); }
function down(int $depth): void { $depth ? down($depth - 1) : park(); }
function hot(int $count): void
{
    for ($i = 0; $i < $count; $i++) {
        \usleep(0);
        step($i);
    }
}
function step(int $i): void { if ($i == 500) { through_c(); } }

function through_c(): void
{
    $items = [2, 1];
    usort($items, fn() => array_map(fn() => park(), [1]));
}

match ($argv[1] ?? $_SERVER['SCENARIO']) {
    'methods' => Cart::open(),
    'through_c' => through_c(),
    'generators' => iterator_to_array(outer()),
    'fiber' => (new \Fiber(fn() => through_c()))->start(),
    'eval' => eval('\Shop\park(); // secret-source'),
    'deep' => down(300),
    'hot' => hot(1000),
};
