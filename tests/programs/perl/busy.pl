# Each sub is one line, which names all that it calls: see check_samples.py.
use v5.20;
use experimental 'signatures';
use JSON::PP ();
use List::Util ();
use Text::Wrap ();

sub leaf ($n) { $n * 3 + 1 }
sub fib ($n) { $n < 2 ? leaf($n) : fib($n - 1) + fib($n - 2) }
sub sorted ($n) { my @items = sort { leaf($b) <=> leaf($a) } 1 .. $n; List::Util::first { leaf($_) < 0 } @items }
sub thrower ($n) { die "$n\n" }
sub catcher ($n) { eval { thrower($n); 1 } or leaf($n) }
sub library ($n) { JSON::PP::decode_json(JSON::PP::encode_json([Text::Wrap::wrap('', '', 'word ' x $n), 1 .. $n])) }
sub work () { fib(12); sorted(100); catcher($_) for 1 .. 20; library(30) }

syswrite STDOUT, "ready\n";
work() while 1;
