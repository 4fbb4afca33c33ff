# real.pl [TRACE]: does what pod2man does until stopped. See check_traced_samples.py.
use v5.20;
use B ();
use PerlIO::scalar ();

my (%facts, %subs);

sub note {
    my ($file, $line, $callee) = (caller 1)[1, 2, 3];
    $facts{"call\t$file:$line\t$callee"} = $subs{$callee} = 1;
}

# Loads a module with a call of `note` at the start of each sub, on the same line.
sub load_noting {
    my ($name) = $_[1];
    my ($path) = grep { -f } map { "$_/$name" } grep { !ref } @INC or return;
    my $source = do { local (@ARGV, $/) = $path; <> };
    $source =~ s/\bsub(\s+\w+)?\s*(\{|\([\$\@;]*\)\s*\{(?=\n))/$&main::note();/g;
    open my $text, '<', \"#line 1 $path\n$source" or die $!;
    return $text;
}

BEGIN { unshift @INC, \&load_noting if @ARGV }
use Pod::Man ();
use Config;

sub work {
    my $parser = Pod::Man->new;
    $parser->output_string(\my $page);
    $parser->parse_file("$Config{privlibexp}/Getopt/Long.pm");
}

work();
if (!@ARGV) {
    syswrite STDOUT, "ready\n";
    work() while 1;
}

my @statements;
sub B::OP::collect { push @statements, $_[0] if $_[0]->isa('B::COP') }
work();
for my $name (grep { defined &$_ } keys %subs) {
    @statements = ();
    B::walkoptree(B::svref_2object(\&$name)->ROOT, 'collect');
    my @lines = sort { $a <=> $b } map { $_->line } @statements;
    $facts{ join "\t", 'body', $name, $statements[0]->file, @lines[0, -1] } = 1;
}
open my $trace, '>', $ARGV[0] or die $!;
print $trace "$_\n" for keys %facts;
