<?php
// real.php [TRACE]: parses and prints PHP with PHP-Parser until stopped. See check_traced_samples.py.
const LIBRARY = '/usr/share/php';
$facts = [];

function name_of(array $frame): string {
    return (isset($frame['class']) ? "$frame[class]::" : '') . $frame['function'];
}

function note(string $file, int $first, int $last): void {
    [, $callee, $caller] = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 3);
    $site = isset($callee['file']) ? "$callee[file]:$callee[line]" : name_of($caller);
    $name = name_of($callee);
    $GLOBALS['facts'][str_replace(getcwd() . '/noting', '', "call\t$site\t$name\nbody\t$name\t$file\t$first\t$last")] = true;
}

// A copy of the file with a call of `note` at the start of each function, on the same line.
function noting_copy(string $file): string {
    $tokens = PhpToken::tokenize(file_get_contents($file));
    $open = [];
    $start = null;
    foreach ($tokens as $token) {
        if ($token->is([T_FUNCTION, ';'])) {
            $start = $token->is(';') ? null : $token->line;
        } elseif ($token->is([ord('{'), T_CURLY_OPEN, T_DOLLAR_OPEN_CURLY_BRACES])) {
            $open[] = [$token, $start];
            $start = null;
        } elseif ($token->is(ord('}')) && ([$brace, $first] = array_pop($open)) && $first) {
            $brace->text .= "\\note('$file', $first, $token->line);";
        }
    }
    $copy = getcwd() . "/noting$file";
    is_dir(dirname($copy)) || mkdir(dirname($copy), recursive: true);
    file_put_contents($copy, implode($tokens));
    return $copy;
}

spl_autoload_register(function (string $class) use ($argc) {
    $file = LIBRARY . '/' . strtr($class, '\\', '/') . '.php';
    require $argc > 1 ? noting_copy($file) : $file;
});

function work(): void {
    $parser = (new PhpParser\ParserFactory)->create(PhpParser\ParserFactory::ONLY_PHP7);
    $traverser = new PhpParser\NodeTraverser;
    $traverser->addVisitor(new PhpParser\NodeVisitor\NameResolver);
    $tree = $traverser->traverse($parser->parse(file_get_contents(LIBRARY . '/PhpParser/ParserAbstract.php')));
    (new PhpParser\PrettyPrinter\Standard)->prettyPrintFile($tree);
}

work();
if ($argc > 1) {
    work();
    file_put_contents($argv[1], implode("\n", array_keys($facts)) . "\n");
    exit;
}
echo "ready\n";
while (true) {
    work();
}
