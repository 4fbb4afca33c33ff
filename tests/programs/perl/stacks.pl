# stacks.pl SCENARIO: writes Perl's own view of its stack to expected.json, and sleeps.
use v5.20;
use experimental 'signatures', 'lexical_subs';
use utf8;
use JSON::PP ();
use List::Util ();
use Config;
use if $Config{useithreads}, 'threads';

# `caller` pairs each sub with the place that called it, and btkit with the place within it.
sub report () {
    my (@frames, @place);
    for (my $level = 0; my @call = caller $level; $level++) {
        $call[3] = 'lexical' if $] < 5.022 && $call[3] eq '(unknown)';    # which cannot name it
        push @frames, [$call[3], @place] if $level > 0;
        @place = ($call[1], $call[2] || undef);
    }
    push @frames, ['(main)', @place] if !($Config{useithreads} && threads->tid) && ${^GLOBAL_PHASE} eq 'RUN';
    open my $file, '>', 'expected.json' or die $!;
    print $file JSON::PP::encode_json(\@frames);
    close $file;
    syswrite STDOUT, "ready\n";
}

sub park ($secret = 'secret-value') {
    report(), sleep 1000;
}

package Shop::Cart {
    use overload '""' => sub { größe() };
    sub new ($class) { return '' . bless {}, $class }
    sub größe { 名前() }
    sub 名前 { my sub lexical { main::park() } lexical() }
}

sub nested ($flag) {
    if ($flag) {
        park();
    }
    return;
}

sub by_parking { park(); 0 }
sub guarded { eval { park(); 1 } or die }
sub through_c { List::Util::first(sub { my @sorted = sort { park(); 0 } 1, 2; 1 }, 1) }
sub down ($depth) { no warnings; $depth ? down($depth - 1) : park() }
sub Guard::DESTROY { guarded() }
END { park() }

my %scenarios = (
    methods => sub { Shop::Cart->new },
    nested => sub { nested(1) },
    through_c => \&through_c,
    sort => sub { my @sorted = sort by_parking 1, 2 },
    eval => sub { eval 'guarded(); 1 # secret-source' },
    destructor => sub { { my $guard = bless [], 'Guard' } 1 },
    deep => sub { down(300) },
    thread => sub { threads->create(\&nested, 1)->join },
    end => sub { },
);
$scenarios{ $ARGV[0] }->();
